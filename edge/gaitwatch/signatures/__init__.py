"""Ways to describe a gait cycle, and to score it against enrolled people."""

from pathlib import Path

from gaitwatch.signatures.method import Method
from gaitwatch.signatures.names import MODEL_METHODS, NAMES, SILHOUETTE_METHODS
from gaitwatch.signatures.strips import STRIPS

__all__ = ["MODEL_METHODS", "NAMES", "SILHOUETTE_METHODS", "STRIPS", "method_named"]


def method_named(signature: str, cnn_weights: Path | None = None) -> Method:
    """The method that the `signature` setting asks for. Raises ValueError if there is none."""
    if signature.strip().lower() == "strips":
        return STRIPS
    from gaitwatch.signatures.classic.parsing import parsed  # most boxes never need it

    return parsed(signature, cnn_weights)
