"""The stretch of a found message that shows why it was found."""

import re

from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

BEFORE, LENGTH = 90, 320
MOST_WORDS = 12
SCANNED = 200_000
# Chinese and Japanese have no spaces, so they are marked two characters at a time.
WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[^\W\u3040-\u9fff]+")


def excerpt(text: str, q: str) -> SafeString:
    """Around the query's longest word that occurs. Words match by their start, much as search stems them."""
    words = sorted(WORD.findall(q), key=len, reverse=True)[:MOST_WORDS]
    patterns = [_pattern(word) for word in words]
    text = text[:SCANNED]
    found = next(filter(None, (re.search(pattern, text, re.IGNORECASE) for pattern in patterns)), None)
    start = max(found.start() - BEFORE, 0) if found else 0
    shown = "…" * (start > 0) + text[start : start + LENGTH] + "…" * (len(text) > start + LENGTH)
    pieces = re.split(f"({'|'.join(patterns)})", shown, flags=re.IGNORECASE) if patterns else [shown]
    return mark_safe(
        "".join(
            f"<mark>{escape(piece)}</mark>" if at % 2 else escape(piece) for at, piece in enumerate(pieces)
        )
    )


def _pattern(word: str) -> str:
    if not word.isascii():
        return re.escape(word)
    start = r"(?<![a-z0-9])"
    if word.isalpha() and len(word) > 3:
        return f"{start}{word[: max(len(word) - 2, 4)]}[a-z]*"
    return f"{start}{re.escape(word)}(?![a-z0-9])"
