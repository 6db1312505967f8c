"""Words for messages."""

import unicodedata


def printable(text: str) -> str:
    """Text with no control characters, so that a broker cannot steer the terminal."""
    return "".join(
        " " if unicodedata.category(letter) in ("Cc", "Zl", "Zp") else letter for letter in text
    )


def counted(number: int, noun: str) -> str:
    """A number with its noun, such as "1 person" or "3 passes"."""
    if number == 1:
        return f"{number} {noun}"
    if noun == "person":
        return f"{number} people"
    ending = "es" if noun.endswith(("s", "x")) else "s"
    return f"{number} {noun}{ending}"
