"""Kith's ears and mouth. Internal: programs use `companion`, the commands and the HTTP routes."""

import os

# Before NumPy loads. Its BLAS threads spin after each small product, and take the cores from Whisper.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from loguru import logger

# Pipecat logs every frame's contents, and those are people's words.
logger.disable("pipecat")
