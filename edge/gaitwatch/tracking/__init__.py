"""Who is where, and what the models are spent on."""
