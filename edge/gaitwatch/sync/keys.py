"""Keys, signatures and encryption. Every primitive is the `cryptography` package's.

That is imported where it is used, since a box that does not sync has better uses for its 7 MB.
"""

import base64
import secrets
from contextlib import suppress
from typing import Annotated, Any, NamedTuple, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from gaitwatch.gallery.records import digest_of
from gaitwatch.types import GaitwatchError

ONLY_NONCE = bytes(12)  # no key encrypts two different things
KEY_BYTES = 32
KEY_TEXT_PATTERN = "[A-Za-z0-9+/]{43}="  # those bytes in base64

KeyText = Annotated[str, Field(pattern=f"^{KEY_TEXT_PATTERN}$")]
Document = TypeVar("Document", bound=BaseModel)


class SyncError(GaitwatchError):
    """A sync or a collection has failed. The text names no person, so it may be logged."""


class Wire(BaseModel):
    """The base of what hosts and boxes exchange. A later release may add fields."""

    model_config = ConfigDict(hide_input_in_errors=True, allow_inf_nan=False)


def encoded(content: bytes) -> str:
    """Bytes as base64."""
    return base64.b64encode(content).decode()


def decoded(text: str) -> bytes:
    """The bytes in base64 text. Raises ValueError."""
    return base64.b64decode(text, validate=True)


def new_key() -> str:
    """A random secret, which serves as any kind of private key."""
    return encoded(secrets.token_bytes(KEY_BYTES))


def parsed(kind: type[Document], content: str | bytes, what: str) -> Document:
    """A document from its JSON. `what` names it in the error."""
    try:
        return kind.model_validate_json(content, extra="ignore")
    except ValidationError:
        raise SyncError(f"{what} cannot be parsed") from None


def verifying_key(signing_key: str) -> str:
    """The public half of an Ed25519 key."""
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

    key = Ed25519PrivateKey.from_private_bytes(decoded(signing_key))
    return encoded(key.public_key().public_bytes_raw())


def receiving_key(private_key: str) -> str:
    """The public half of an X25519 key."""
    from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

    key = X25519PrivateKey.from_private_bytes(decoded(private_key))
    return encoded(key.public_key().public_bytes_raw())


class Signed(Wire):
    """A document, signed with its purpose so that it cannot stand in for another kind."""

    body: str
    signature: str

    @classmethod
    def of(cls, document: BaseModel, purpose: str, key: str) -> "Signed":
        """Sign a document with a private key."""
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

        body = document.model_dump_json()
        signer = Ed25519PrivateKey.from_private_bytes(decoded(key))
        signature = signer.sign(f"gaitwatch {purpose}\n{body}".encode())
        return cls(body=body, signature=encoded(signature))

    def checked(self, purpose: str, key: str) -> str:
        """The document's text, if this public key signed it for this purpose."""
        from cryptography.exceptions import InvalidSignature
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

        try:
            message = f"gaitwatch {purpose}\n{self.body}".encode()
            verifier = Ed25519PublicKey.from_public_bytes(decoded(key))
            verifier.verify(decoded(self.signature), message)
        except (InvalidSignature, ValueError):
            raise SyncError(
                f"the {purpose} is forged, altered or from another host: its signature is wrong"
            ) from None
        return self.body


class Certificate(Wire):
    """The root key's word for a signing key. A later generation retires the earlier ones."""

    generation: int
    key: KeyText

    @classmethod
    def of(cls, generation: int, signing_key: str) -> "Certificate":
        """The one for this private key."""
        return cls(generation=generation, key=verifying_key(signing_key))


class HostSigned(Signed):
    """A signed document, with the certificate of the host's key that signed it."""

    certificate: Signed


def from_host(content: bytes, purpose: str, root: str) -> tuple[str, int]:
    """The document's text, and the generation of the key that signed it."""
    signed = parsed(HostSigned, content, f"the {purpose}")
    body = signed.certificate.checked("certificate", root)
    certificate = parsed(Certificate, body, "the certificate")
    return signed.checked(purpose, certificate.key), certificate.generation


class BoxPublic(Wire):
    """The public halves of a box's keys."""

    receives: KeyText
    verifies: KeyText

    @property
    def id(self) -> str:
        """What stands for the box in published files."""
        return digest_of(decoded(self.receives))[:16]


class BoxKey(NamedTuple):
    """A box's two private keys, both derived from its key file."""

    opens: str
    signs: str

    @classmethod
    def parse(cls, text: str) -> "BoxKey":
        """The keys for the text of a key file."""
        seed = text.strip()
        with suppress(ValueError):
            if len(decoded(seed)) == KEY_BYTES:
                return cls(derived(seed, "opens"), derived(seed, "signs"))
        remedy = "use the box.key from `gallery provision`"
        raise GaitwatchError(f"sync.key is not a box's key; {remedy}")

    @property
    def public(self) -> BoxPublic:
        """What the host keeps of them."""
        return BoxPublic(receives=receiving_key(self.opens), verifies=verifying_key(self.signs))


def derived(secret: str, label: str) -> str:
    """A key that follows from a secret and a label, by HKDF."""
    from cryptography.hazmat.primitives import hashes
    from cryptography.hazmat.primitives.kdf.hkdf import HKDF

    hkdf = HKDF(hashes.SHA256(), KEY_BYTES, None, f"gaitwatch {label}".encode())
    return encoded(hkdf.derive(decoded(secret)))


def encrypted(content: bytes, key: str) -> bytes:
    """Encrypt with ChaCha20-Poly1305. The key must never be used for other content."""
    from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

    return ChaCha20Poly1305(decoded(key)).encrypt(ONLY_NONCE, content, None)


def decrypted(content: bytes, key: str) -> bytes:
    """Undo `encrypted`, and check that nothing was altered."""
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
    """Encrypt for the holder of a public key, by HPKE."""
    from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PublicKey

    key = X25519PublicKey.from_public_bytes(decoded(recipient))
    return encoded(_hpke().encrypt(content, key, f"gaitwatch {purpose}".encode()))


def unsealed(private_key: str, text: str, purpose: str) -> bytes:
    """Undo `sealed_for`."""
    from cryptography.exceptions import InvalidTag
    from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

    try:
        key = X25519PrivateKey.from_private_bytes(decoded(private_key))
        return bytes(_hpke().decrypt(decoded(text), key, f"gaitwatch {purpose}".encode()))
    except (InvalidTag, ValueError):
        raise SyncError(f"the {purpose} cannot be decrypted") from None
