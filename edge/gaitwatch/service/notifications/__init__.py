"""Alerts as messages to a person, through Apprise."""
