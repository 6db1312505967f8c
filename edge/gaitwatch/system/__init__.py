"""Files, clocks, HTTP, back-off and the base of settings. None of it knows about gait."""
