"""Frames from video files, image folders and cameras.

Decoders hang and abort, so they run in a child process.
"""

from gaitwatch.capture.camera import Camera, Mode
from gaitwatch.capture.clips import ClipReader
from gaitwatch.capture.errors import CaptureError, StalledError

__all__ = ["Camera", "CaptureError", "ClipReader", "Mode", "StalledError"]
