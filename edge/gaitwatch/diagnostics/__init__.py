"""Ways to see what a box, a fleet or a clip gives: checks, replays, pictures and timings."""
