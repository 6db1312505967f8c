"""The page, /healthz and /metrics. `app.py` puts the parts together."""
