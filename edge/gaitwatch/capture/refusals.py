"""Finds out why an RTSP stream does not open, which OpenCV does not tell.

No cause quotes the address.
"""

import re
import socket
from urllib.parse import SplitResult, quote, urlsplit

from gaitwatch.capture.errors import SourceError

TIMEOUT_S = 6
PORTS = {"rtsp": 554, "rtsps": 322}
NO_VIDEO = "the camera answers, but gives no video"
WRONG_PORT = "check the port, and whether the address starts with rtsp:// or rtsps://"


def check_answers(url: str) -> None:
    """Fail at once if no RTSP server is there. The decoder would wait, as for a key frame."""
    _status("OPTIONS", urlsplit(url))


def why_no_video(url: str) -> str:
    """The likely cause, for a stream that the decoder could not open."""
    address = urlsplit(url)
    code = _status("DESCRIBE", address)
    if code == 401 and not address.username:
        return f"{NO_VIDEO}; it asks for a user name and password"
    if code == 401:  # most ask for the login before they look at the path
        return f"{NO_VIDEO}; check the user name and password, and then the path"
    if code == 200:
        return f"{NO_VIDEO} that can be decoded; set it to H.264, and check its limit on viewers"
    if code in (400, 404):
        return f"{NO_VIDEO}; it has no stream at this path"
    return f"{NO_VIDEO}; it refuses with RTSP status {code}"


def _status(method: str, address: SplitResult) -> int:
    """That of the reply to a request without the login."""
    server = address.hostname, address.port or PORTS[address.scheme]
    try:
        link = socket.create_connection(server, TIMEOUT_S)
    except OSError as error:
        raise SourceError(f"cannot connect: {error.strerror or 'no answer'}") from None
    try:
        with link:
            reply = _first_line(link, method, address)
    except OSError:
        reply = b""
    status = re.match(rb"RTSP/\d\.\d (\d{3})", reply)
    if not status:
        raise SourceError(f"no RTSP answer comes; {WRONG_PORT}")
    return int(status[1])


def _first_line(link: socket.socket, method: str, address: SplitResult) -> bytes:
    if address.scheme == "rtsps":
        link = _with_tls(link, address.hostname)
    url = address._replace(netloc=address.netloc.rpartition("@")[2]).geturl()
    target = quote(url, safe="%/:?=&;@[]+,")
    request = f"{method} {target} RTSP/1.0\r\nCSeq: 1\r\nUser-Agent: gaitwatch\r\n\r\n"
    with link, link.makefile("rb") as reply:
        link.sendall(request.encode())
        return reply.readline(100)


def _with_tls(link: socket.socket, host: str | None) -> socket.socket:
    import ssl  # 4 MB, which other decoders do not need

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE  # as for the stream
    context.set_ciphers("DEFAULT")  # Python's own list leaves out those of older cameras
    try:
        return context.wrap_socket(link, server_hostname=host)
    except OSError:
        raise SourceError(f"no TLS connection could be made; {WRONG_PORT}") from None
