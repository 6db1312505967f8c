"""Keys, signatures and encryption. Every primitive is the `cryptography` package's.

That is imported where it is used, since a box that does not sync has better uses for its 7 MB.
"""

import base64
import secrets
from typing import Annotated, Any, NamedTuple, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from gaitwatch.gallery.records import digest_of
from gaitwatch.types import GaitwatchError

ONLY_NONCE = bytes(12)  # no key encrypts two different things

KeyText = Annotated[str, Field(pattern="^[A-Za-z0-9+/]{43}=$")]  # 32 bytes
Document = TypeVar("Document", bound=BaseModel)


class SyncError(GaitwatchError):
    """Its text names no person, so it may be logged."""


class Wire(BaseModel):
    """A later release may add fields."""

    model_config = ConfigDict(hide_input_in_errors=True, allow_inf_nan=False)


def encoded(content: bytes) -> str:
    return base64.b64encode(content).decode()


def decoded(text: str) -> bytes:
    return base64.b64decode(text, validate=True)


def new_key() -> str:
    return encoded(secrets.token_bytes(32))


def parsed(kind: type[Document], content: str | bytes, what: str) -> Document:
    try:
        return kind.model_validate_json(content, extra="ignore")
    except ValidationError:
        raise SyncError(f"{what} cannot be parsed") from None


def verifying_key(signing_key: str) -> str:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

    return encoded(
        Ed25519PrivateKey.from_private_bytes(decoded(signing_key)).public_key().public_bytes_raw()
    )


def receiving_key(private_key: str) -> str:
    from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

    return encoded(
        X25519PrivateKey.from_private_bytes(decoded(private_key)).public_key().public_bytes_raw()
    )


class Signed(Wire):
    """The purpose is signed too, so that no document can stand in for one of another kind."""

    body: str
    signature: str

    @classmethod
    def of(cls, document: BaseModel, purpose: str, key: str) -> "Signed":
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

        body = document.model_dump_json()
        signature = Ed25519PrivateKey.from_private_bytes(decoded(key)).sign(
            f"gaitwatch {purpose}\n{body}".encode()
        )
        return cls(body=body, signature=encoded(signature))

    def checked(self, purpose: str, key: str) -> str:
        from cryptography.exceptions import InvalidSignature
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

        try:
            message = f"gaitwatch {purpose}\n{self.body}".encode()
            Ed25519PublicKey.from_public_bytes(decoded(key)).verify(
                decoded(self.signature), message
            )
        except (InvalidSignature, ValueError):
            raise SyncError(
                f"the {purpose} is forged, altered or from another host: its signature is wrong"
            ) from None
        return self.body


class Certificate(Wire):
    """The root key's word that a signing key is the host's. A later generation retires the earlier ones."""

    generation: int
    key: KeyText


class HostSigned(Signed):
    certificate: Signed


def from_host(content: bytes, purpose: str, root: str) -> tuple[str, int]:
    """The document's text, and the generation of the key that signed it."""
    signed = parsed(HostSigned, content, f"the {purpose}")
    certificate = parsed(
        Certificate, signed.certificate.checked("certificate", root), "the certificate"
    )
    return signed.checked(purpose, certificate.key), certificate.generation


class BoxPublic(Wire):
    receives: KeyText
    verifies: KeyText

    @property
    def id(self) -> str:
        return digest_of(decoded(self.receives))[:16]


class BoxKey(NamedTuple):
    """Both come from the 32 bytes in a box's key file."""

    opens: str
    signs: str

    @classmethod
    def parse(cls, text: str) -> "BoxKey":
        try:
            if len(decoded(seed := text.strip())) != 32:
                raise ValueError
        except ValueError:
            raise GaitwatchError(
                "sync.key is not a box's key; use the box.key from `gallery provision`"
            ) from None
        return cls(derived(seed, "opens"), derived(seed, "signs"))

    @property
    def public(self) -> BoxPublic:
        return BoxPublic(receives=receiving_key(self.opens), verifies=verifying_key(self.signs))


def derived(secret: str, label: str) -> str:
    from cryptography.hazmat.primitives import hashes
    from cryptography.hazmat.primitives.kdf.hkdf import HKDF

    return encoded(
        HKDF(hashes.SHA256(), 32, None, f"gaitwatch {label}".encode()).derive(decoded(secret))
    )


def encrypted(content: bytes, key: str) -> bytes:
    from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

    return ChaCha20Poly1305(decoded(key)).encrypt(ONLY_NONCE, content, None)


def decrypted(content: bytes, key: str) -> bytes:
    from cryptography.exceptions import InvalidTag
    from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

    try:
        return ChaCha20Poly1305(decoded(key)).decrypt(ONLY_NONCE, content, None)
    except InvalidTag:
        raise SyncError("a file of the bundle cannot be decrypted") from None


def _hpke() -> Any:
    from cryptography.hazmat.primitives import hpke

    return hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.CHACHA20_POLY1305)


def sealed_for(recipient: str, content: bytes, purpose: str) -> str:
    from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PublicKey

    key = X25519PublicKey.from_public_bytes(decoded(recipient))
    return encoded(_hpke().encrypt(content, key, f"gaitwatch {purpose}".encode()))


def unsealed(private_key: str, text: str, purpose: str) -> bytes:
    from cryptography.exceptions import InvalidTag
    from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

    try:
        key = X25519PrivateKey.from_private_bytes(decoded(private_key))
        return bytes(_hpke().decrypt(decoded(text), key, f"gaitwatch {purpose}".encode()))
    except (InvalidTag, ValueError):
        raise SyncError(f"the {purpose} cannot be decrypted") from None
