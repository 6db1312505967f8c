"""How a source fails, and the limits that both processes know."""

from gaitwatch.types import GaitwatchError

MAX_SIDE = 4096
MAX_PIXELS = MAX_SIDE**2
TOO_LARGE = f"too large: the limit is as many pixels as {MAX_SIDE}×{MAX_SIDE}"
KEY_FRAME_S = 60  # "smart" codecs send one only every 10 s or more
FAREWELL_S = 3  # for a Jetson's GStreamer to hand its camera back


class CaptureError(GaitwatchError):
    """A source cannot be read. The text names it as it was given, then the cause."""


class StalledError(CaptureError):
    """A camera is connected, and sends nothing."""


class SourceError(Exception):
    """The cause alone, from code that does not know what the user called the source."""

    def __init__(self, cause: str, *, stalled: bool = False) -> None:
        super().__init__(cause)
        self.stalled = stalled


def named(source: str, cause: object) -> CaptureError:
    """The error for the user: the source as they gave it, then the cause."""
    # A file name may hold line breaks, or bytes that no terminal can print.
    text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in f"{source}: {cause}")
    if isinstance(cause, SourceError) and cause.stalled:
        return StalledError(text)
    return CaptureError(text)


def check_size(width: int, height: int) -> None:
    """Refuse a frame that is large enough to fill the memory."""
    if width * height > MAX_PIXELS:
        raise SourceError(f"a frame of {width}×{height} is {TOO_LARGE}")
