"""The commands: their options, questions and printing."""
