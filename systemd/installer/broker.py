"""Logs in to a broker with the standard library alone, since nothing is installed yet.

The password comes on stdin. Two exit statuses name what the installer can ask for.
"""

import argparse
import ipaddress
import secrets
import socket
import ssl
import struct
import sys
from typing import NoReturn
from urllib.parse import urlsplit

FAILED, NEEDS_CONSENT, NEEDS_LOGIN = 1, 3, 4
PORTS = {"mqtt": 1883, "mqtts": 8883}
PATIENCE_S = 10
# MQTT 3.1.1, which every broker speaks.
CONNECT, CONNACK, DISCONNECT = b"\x10", b"\x20\x02", b"\xe0\x00"
LEVEL, CLEAN_SESSION, HAS_PASSWORD, HAS_USERNAME = 4, 0x02, 0x40, 0x80
ACCEPTED, BAD_LOGIN, NOT_AUTHORISED = 0, 4, 5
MAX_FIELD_BYTES = 0xFFFF


def fail(cause: str, status: int = FAILED) -> NoReturn:
    print(cause)
    sys.exit(status)


def parse(broker: str) -> tuple[str, int, bool]:
    """The host, the port and whether it has TLS, as `mqtt.broker` is read."""
    if "@" in broker:
        fail("the broker's address cannot hold a password; use --username and --password-file")
    try:
        url = urlsplit(broker if "://" in broker else f"mqtt://{broker}")
        is_bare = url.scheme in PORTS and not url.path.strip("/")
        if is_bare and url.hostname and url.hostname.encode("idna"):
            return url.hostname, url.port or PORTS[url.scheme], url.scheme == "mqtts"
    except ValueError:
        pass
    fail("write the broker as HOST, HOST:PORT or mqtts://HOST:PORT")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def field(content: bytes) -> bytes:
    if len(content) > MAX_FIELD_BYTES:
        fail("the broker's user name or password is too long")
    return struct.pack("!H", len(content)) + content


def length_of(body: bytes) -> bytes:
    """Seven bits to a byte, the lowest first. The eighth says that more follow."""
    encoded = bytearray()
    left = len(body)
    while left >= 0x80:
        encoded.append(left & 0x7F | 0x80)
        left >>= 7
    return bytes([*encoded, left])


def greeting(username: bytes, password: bytes) -> bytes:
    flags = CLEAN_SESSION | HAS_USERNAME * bool(username) | HAS_PASSWORD * bool(password)
    client = f"gaitwatch{secrets.token_hex(6)}".encode()
    body = field(b"MQTT") + struct.pack("!BBH", LEVEL, flags, PATIENCE_S)
    body += b"".join(field(each) for each in (client, username, password) if each)
    return CONNECT + length_of(body) + body


def trusting(ca_file: str) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=ca_file or None)
    except OSError as error:
        fail(f"{ca_file}: cannot load --ca-file: {error.strerror}")
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # as gaitwatch itself does
    return context


def answer_to(packet: bytes, host: str, port: int, tls: ssl.SSLContext | None) -> int | None:
    """The broker's return code, or None if what listens there does not answer as one."""
    with socket.create_connection((host, port), PATIENCE_S) as plain:
        link = tls.wrap_socket(plain, server_hostname=host) if tls else plain
        with link, link.makefile("rb") as replies:
            link.sendall(packet)
            reply = replies.read(len(CONNACK) + 2)
            if len(reply) < len(CONNACK) + 2 or not reply.startswith(CONNACK):
                return None
            if reply[-1] == ACCEPTED:
                link.sendall(DISCONNECT)
            return reply[-1]


def log_in(host: str, port: int, tls: ssl.SSLContext | None, username: str) -> None:
    name = f"broker {host}:{port}"
    password = sys.stdin.buffer.read().rstrip(b"\r\n")
    packet = greeting(username.encode(errors="replace"), password)
    no_answer = f"{name}: it hung up or did not answer; check the port, and whether it has TLS"
    try:
        code = answer_to(packet, host, port, tls)
    except ssl.SSLCertVerificationError as error:
        fail(f"{name}: its certificate is not trusted ({error.verify_message}); see --ca-file")
    except (ssl.SSLError, ConnectionResetError):
        fail(no_answer)
    except OSError as error:
        cause = error.strerror or "no answer"
        fail(f"{name}: cannot connect: {cause}; --no-broker-check installs without it")
    if code is None:
        fail(no_answer)
    if code in (BAD_LOGIN, NOT_AUTHORISED):
        if not username:
            fail(f"{name}: it needs a login; give --username and --password-file", NEEDS_LOGIN)
        fail(f"{name}: it refused this user name and password")
    if code != ACCEPTED:
        fail(f"{name}: it refused the connection, with MQTT's return code {code}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for option in ("--broker", "--username", "--ca-file", "--allow-plaintext", "--offline"):
        parser.add_argument(option, default="")
    given = parser.parse_args()
    host, port, has_tls = parse(given.broker)
    if given.ca_file and not has_tls:
        fail("--ca-file is for a broker with TLS: write mqtts://HOST")
    if not (has_tls or is_loopback(host) or given.allow_plaintext):
        risk = "others on the network could read the login, and who walks past"
        fail(f"broker {host}:{port} is given with no TLS, so {risk}", NEEDS_CONSENT)
    tls = trusting(given.ca_file) if has_tls else None
    if not given.offline:
        log_in(host, port, tls, given.username)


if __name__ == "__main__":
    main()
