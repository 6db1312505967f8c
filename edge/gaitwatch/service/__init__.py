"""The daemon: camera workers, the gallery in use, alerts, and what a box says of itself."""
