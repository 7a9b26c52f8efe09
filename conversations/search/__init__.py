"""Finds the messages that answer a question, folded or not."""

from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from conversations.records import Entry, Head

if TYPE_CHECKING:  # Django imports this package before any model may be
    from spaces.scopes import Ref

DEFAULT_TOKENS = 2000


class Hit(NamedTuple):
    entry: Entry
    rank: int  # 1 is the best
    is_match: bool  # it holds a word of the query; the others are there to make those intelligible


def hits(ref: "Ref", head: Head, q: str, max_tokens: int, before: int | None = None) -> list[Hit]:
    """In seq order, with `max_tokens` or fewer in all, and only from below the seq `before`."""
    # Imported here, so that a process that never searches never loads numpy.
    return list(import_module("conversations.search.lookup").hits(ref, head, q, max_tokens, before))


def find(ref: "Ref", head: Head, q: str, max_tokens: int, before: int | None = None) -> list[Entry]:
    return [hit.entry for hit in hits(ref, head, q, max_tokens, before)]
