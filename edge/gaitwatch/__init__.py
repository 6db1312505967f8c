"""Recognise enrolled people by their walk."""

import os

# Both must be set before the libraries load. ONNX Runtime would send telemetry, and on matrices
# this small BLAS threads only spin.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Our errors name the cause; the libraries' own chatter adds nothing.
os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
