"""What happened, kept for a while: passes, alerts, falls and changes of gait."""
