"""Users' text stays text: it cannot move the cursor, recolour, reorder or pass for a line of ours."""

import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
from rich.cells import cell_len

# Controls, line separators, and the marks that change the direction of text.
ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")
WIDEST_PADDING = 60


def safe(text: str) -> str:
    """The escapes are JSON's, so JSON stays valid and means the same."""
    return ACTIVE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def say(text: str = "") -> None:
    _write(safe(text))


def say_json(value: Any) -> None:
    say(msgspec.json.encode(value).decode())


def quote(text: str) -> None:
    for line in re.split(r"\r?\n", text):
        say(f"  | {line.expandtabs(4)}")


def table(titles: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Without titles, it continues the table before."""
    cells = [[safe(str(cell)) for cell in row] for row in ([titles] if titles else []) + list(rows)]
    widths = [min(max(map(cell_len, column)), WIDEST_PADDING) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        _write("  ".join(padded).rstrip())


def progress(text: str) -> None:
    """Rewrites one line, if someone is watching. Blank text clears it."""
    if sys.stderr.isatty():
        print(f"\r\x1b[K{safe(text)}", end="", file=sys.stderr, flush=True)


def _write(line: str) -> None:
    encoding = sys.stdout.encoding
    print(line.encode(encoding, "backslashreplace").decode(encoding))
