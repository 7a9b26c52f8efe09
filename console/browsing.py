"""Finding what a page's address names, and the list of scopes beside it."""

from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import urlencode

from django.http import HttpRequest

from console import pages
from conversations.records import Entry, Head
from conversations.stores import store_of
from spaces.access import SLUG
from spaces.errors import not_found
from spaces.models import Space
from workflows import runs

PER_PAGE = 25
LARGEST = 2**63 - 1


class Label(NamedTuple):
    title: str
    pairs: list[tuple[str, str]]
    rest: str
    run: str = ""  # if the conversation is a session of a run


@dataclass
class Listing:
    space: Space
    filters: dict[str, str]  # every parameter that can filter, blank if it does not
    cursor: int | None
    heads: list[Head]
    next_cursor: int | None

    @property
    def given(self) -> dict[str, str]:
        return {name: value for name, value in self.filters.items() if value}

    @property
    def fields(self) -> list[tuple[str, str]]:
        return list(self.filters.items())

    @property
    def rows(self) -> list[tuple[Head, Label]]:
        return [(head, label_of(self.space, head)) for head in self.heads]

    @property
    def version(self) -> str:
        return pages.version_of(*(head.revision for head in self.heads))

    def query(self, **more: object) -> str:
        """What keeps this page of the list in place as links are followed."""
        values = self.given | {"cursor": self.cursor} | more
        text = urlencode({name: value for name, value in values.items() if value is not None})
        return f"?{text}" if text else ""


def space_named(slug: str) -> Space:
    space = (
        Space.objects.select_related("flow", "provider").filter(slug=slug).first()
        if SLUG.fullmatch(slug)
        else None
    )
    if space is None:
        raise not_found("There is no such space. It may have been deleted.")
    return space


def head_at(space: Space, key: str) -> Head:
    head = store_of(space).head(key) if SLUG.fullmatch(key) else None
    if head is None:
        raise not_found("There is no such conversation. It may have ended or been cleaned up.")
    return head


def parameters_of(space: Space) -> list[str]:
    return list(dict.fromkeys(filter(None, [space.partition_key, *space.scope, "user_id"])))


def listing_filters(request: HttpRequest, space: Space) -> dict[str, str]:
    return {name: request.GET.get(name, "") for name in parameters_of(space)}


def listing(request: HttpRequest, space: Space) -> Listing:
    found = Listing(space, listing_filters(request, space), integer(request, "cursor"), [], None)
    heads = store_of(space).heads(found.given, PER_PAGE + 1, found.cursor)
    found.heads = heads[:PER_PAGE]
    found.next_cursor = found.heads[-1].id if len(heads) > PER_PAGE else None
    return found


def label_of(space: Space, head: Head) -> Label:
    """A scope's last parameter is usually its most particular, so that one is the title."""
    values = {space.partition_key: head.partition, "user_id": head.user_id} | head.scope
    pairs = [(name, values[name]) for name in parameters_of(space) if values.get(name)]
    if run := head.scope.get(runs.RUN):
        session = head.scope[runs.SESSION]
        return Label(
            f"Session {session[:8]}", [*pairs, ("run", run), ("session", session)], f"run {run[:8]}", run
        )
    last = space.scope[-1]
    return Label(head.scope.get(last, ""), pairs, " · ".join(value for name, value in pairs if name != last))


def integer(request: HttpRequest, name: str) -> int | None:
    text = request.GET.get(name, "")
    return min(int(text), LARGEST) if text.isascii() and text.isdecimal() and len(text) < 20 else None


def message_at(space: Space, head: Head, seq: int) -> Entry:
    for entry in store_of(space).entries(head, seq, seq) if seq <= head.last_seq else ():
        return entry
    raise not_found(f"There is no such message. The conversation ends at {head.last_seq}.")
