"""The application. Internal: programs use `companion`, the commands and the HTTP routes."""

import os

# Before NumPy and the hub's client load. `voice` gives the reason for the first.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
