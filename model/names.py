"""Sanitize untrusted names before they reach a database, a web page, a terminal or a spreadsheet."""

import re
from unicodedata import category

MAX_NAME_LENGTH = 100
# Control characters, format characters such as bidi overrides, surrogates from invalid UTF-8, and line separators.
NON_PRINTABLE_CATEGORIES = ("Cc", "Cf", "Cs", "Zl", "Zp")
FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r")
SIGNED_NUMBER = re.compile(r"[+-]\d*[.,]?\d+")
JOINERS = "\u200c\u200d"  # ZWNJ and ZWJ, which Persian text and emoji sequences need.


def escape_control_characters(text: object) -> str:
    """Backslash-escape the characters that a terminal would interpret or that UTF-8 cannot encode."""
    return "".join(char if _is_printable(char) else ascii(char)[1:-1] for char in str(text))


def sanitize_name(name: str) -> str:
    """Collapse whitespace, drop non-printable characters and truncate to MAX_NAME_LENGTH. The result may be empty."""
    words = ("".join(filter(_is_printable, word)).strip(JOINERS) for word in name[: 10 * MAX_NAME_LENGTH].split())
    return " ".join(filter(None, words))[:MAX_NAME_LENGTH].rstrip()


def escape_csv_formula(text: str, *, escape_numbers: bool = False) -> str:
    """Keep a spreadsheet from evaluating a cell such as -3+4. With `escape_numbers`, -3 also stays text."""
    needs_escape = text.startswith(FORMULA_PREFIXES) and (escape_numbers or not SIGNED_NUMBER.fullmatch(text))
    return f"'{text}" if needs_escape else text


def _is_printable(char: str) -> bool:
    return category(char) not in NON_PRINTABLE_CATEGORIES or char in JOINERS


def get_natural_sort_key(name: str) -> str:
    """Return a sort key that orders digit sequences numerically: "layer 2" before "layer 10"."""
    return re.sub(r"\d+", lambda match: match[0].zfill(20), name)
