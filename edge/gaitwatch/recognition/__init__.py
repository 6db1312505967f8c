"""From the cycles of a pass to whose it is."""
