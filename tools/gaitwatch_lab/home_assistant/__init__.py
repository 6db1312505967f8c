"""Tries a box against real Home Assistant Core."""
