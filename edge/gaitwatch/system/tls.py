"""Which TLS servers to trust."""

import ssl
from pathlib import Path

from gaitwatch.types import GaitwatchError


def client_context(ca_file: Path | None, setting: str) -> ssl.SSLContext:
    """Checks a server's name and chain against this authority, or else the system's."""
    try:
        context = ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise GaitwatchError(f"{ca_file}: cannot load {setting}: {error.strerror}") from None
    # Python 3.13 sets this, and then refuses an authority made as `man mosquitto-tls` says.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context
