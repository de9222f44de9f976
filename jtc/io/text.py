"""Keeps a user's text from acting in a spreadsheet or a terminal."""

import re
from typing import Any

from jtc.redaction import redacted


def inert(cell: Any) -> Any:
    """Keeps text from running as a formula in a spreadsheet. Numbers stay numbers."""
    is_formula = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return (
        f"'{cell}" if is_formula and not re.fullmatch(r"-|[-+][0-9.,]+([eE][-+]?[0-9]+)?%?", cell) else cell
    )


def unquoted(cell: str) -> str:
    """The inverse of `inert`. MLflow quotes negative numbers in that way too."""
    return cell[1:] if cell.startswith(("'=", "'+", "'-", "'@")) else cell


def printable(text: str) -> str:
    """One line with no secret, and with control characters spelt out as in Python."""
    text = redacted(text)
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
