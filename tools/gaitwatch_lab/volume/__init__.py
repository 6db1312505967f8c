"""Thigh angles from a volume that is carved from three or more views."""
