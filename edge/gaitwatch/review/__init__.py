"""Passes that the owner may look at and teach, and those that a box learns from by itself."""
