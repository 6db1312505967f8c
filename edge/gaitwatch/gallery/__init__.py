"""The enrolled people and their passes, on disk."""
