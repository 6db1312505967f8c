"""Choosing and checking the passes to enrol."""
