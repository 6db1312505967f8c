"""The status page and the metrics."""
