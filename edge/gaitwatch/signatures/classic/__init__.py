"""Published methods, one to a module, and all that only they need."""
