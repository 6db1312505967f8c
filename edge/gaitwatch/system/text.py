"""Words for messages."""

import unicodedata


def printable(text: str) -> str:
    """Text from a broker must not steer the terminal."""
    return "".join(
        " " if unicodedata.category(letter) in ("Cc", "Zl", "Zp") else letter for letter in text
    )


def counted(number: int, noun: str) -> str:
    plural = "people" if noun == "person" else f"{noun}{'es' if noun.endswith(('s', 'x')) else 's'}"
    return f"{number} {noun if number == 1 else plural}"
