"""Options and printing. Nothing else in the lab imports the box's commands."""
