"""Writing an export. Each conversation is as it stood at one moment, while writes to the space go on."""

import time
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from tempfile import TemporaryFile
from typing import IO

import msgspec
from django.conf import settings

from conversations import lifecycle, state
from conversations.records import Contents, Entry, Head
from conversations.stores import Draft, Store, store_of
from ops.cleanup.counting import bags_in
from ops.holdings import HOLDINGS
from ops.transfer import records, space_settings
from spaces import audit, database
from spaces.errors import conflict, unavailable
from spaces.holdings import Selection
from spaces.models import Space

PAGE = 500
# What is read at once. Tokens stand in for bytes, which no head records.
BATCH_MESSAGES, BATCH_TOKENS = 2000, 500_000
BLOCK = 2**18
ATTEMPTS = 10

_encode = msgspec.json.Encoder().encode


def export(selection: Selection, actor: str) -> Iterator[bytes]:
    """Blocks of the file. No database connection is held while the caller has one."""
    space = selection.space
    audit.record(actor, "space.exported", space, space.slug, filters=sorted(selection.filters))
    return _in_blocks(_texts(selection))


def _texts(selection: Selection) -> Iterator[bytes]:
    space, store = selection.space, store_of(selection.space)
    yield _line(records.Header(records.VERSION, time.time(), space_settings.of(space)))
    for heads in _batches(_oldest_first(store, selection)):
        yield from _conversations(store, heads)
    for bag in bags_in(selection):
        values = state.as_raw(store.state([bag]))
        names = {"partition": bag.partition, "app_name": bag.app_name, "user_id": bag.user_id}
        yield _line(records.SharedStateLine(**names, values=values))
    for holding in HOLDINGS:
        yield from map(_line, holding.export(selection))
    if not Space.objects.filter(pk=space.pk, store=space.store).exists():
        raise conflict("The space was moved or deleted during the export, which is not whole.")
    yield _line(records.End())


def _oldest_first(store: Store, selection: Selection) -> Iterator[Head]:
    """So that an import keeps their order. Stores page newest first, so the pages are marked out first."""
    marks = [(heads[-1].id, heads[0].id + 1) for heads in store.all_heads(selection.filters, PAGE)]
    idle_before = selection.idle_before or float("inf")
    for first, end in reversed(marks):
        page = reversed(store.heads(selection.filters, PAGE, end))
        yield from (head for head in page if head.id >= first and head.updated_at < idle_before)


def _batches(heads: Iterable[Head]) -> Iterator[list[Head]]:
    batch: list[Head] = []
    messages = tokens = 0
    for head in heads:
        messages, tokens = messages + max(head.last_seq, 4), tokens + head.total_tokens
        if batch and (messages > BATCH_MESSAGES or tokens > BATCH_TOKENS):
            yield batch
            batch, messages, tokens = [], max(head.last_seq, 4), head.total_tokens
        batch.append(head)
    if batch:
        yield batch


def _conversations(store: Store, heads: list[Head]) -> Iterator[bytes]:
    if len(heads) == 1:
        yield from _one(store, heads[0])
        return
    found = store.contents(heads)
    revisions = {head.id: head.revision for head in store.heads_at([head.key for head in heads])}
    for contents in found:
        if revisions.get(contents.head.id) == contents.head.revision:
            yield b"".join(_lines(contents, contents.entries))
        else:
            yield from _one(store, contents.head)


def _one(store: Store, listed: Head) -> Iterator[bytes]:
    """One that is long or busy waits in a file, until it is known that no pop or redaction tore it."""
    with TemporaryFile(dir=settings.DATA_DIR) as spool:
        for _ in range(ATTEMPTS):
            if _spooled(store, listed, spool):
                spool.seek(0)
                yield from iter(lambda: spool.read(BLOCK), b"")
                return
    raise unavailable(f"The conversation {listed.public_id} is changing too fast to export. Try again.")


def _spooled(store: Store, listed: Head, spool: IO[bytes]) -> bool:
    def under_the_lock(draft: Draft) -> Contents | None:
        head = draft.head
        return None if draft.is_new else Contents(head, store.segments(head), store.journal(head))

    spool.seek(0)
    spool.truncate()
    contents = store.edit(lifecycle.ref_to(store.space, listed), under_the_lock)
    if contents is None or contents.head.id != listed.id:  # deleted meanwhile
        return True
    head = contents.head
    size = min(max(BATCH_TOKENS * head.last_seq // max(head.total_tokens, 1), 1), PAGE)
    spool.writelines(_lines(contents, store.pages(head, 1, head.last_seq, size)))
    now = store.head(head.key)
    return now is not None and (now.id, now.erasures) == (head.id, head.erasures)


def _lines(contents: Contents, entries: Iterable[Entry]) -> Iterator[bytes]:
    head = contents.head
    first = records.ConversationLine(
        scope=head.scope,
        partition=head.partition,
        user_id=head.user_id,
        created_at=head.created_at,
        updated_at=head.updated_at,
        pins=head.pins,
        rewound=head.rewound,
        fresh_after=head.fresh_after,
        segments=len(contents.segments),
        state_changes=len(contents.journal),
        messages=head.last_seq,
    )
    changes = (
        records.StateChangeLine(change.seq, state.as_raw(change.values)) for change in contents.journal
    )
    segments = map(records.SegmentLine, contents.segments)
    return map(_line, chain([first], segments, changes, map(_message, entries)))


def _message(entry: Entry) -> records.MessageLine:
    body = entry.body.encode()
    return records.MessageLine(
        seq=entry.seq,
        created_at=entry.created_at,
        tokens=entry.tokens,
        crc32=zlib.crc32(body),
        redacted=entry.traits if entry.traits.redacted else None,
        message=msgspec.Raw(body),
    )


def _line(record: msgspec.Struct) -> bytes:
    return _encode(record) + b"\n"


def _in_blocks(texts: Iterator[bytes]) -> Iterator[bytes]:
    block = bytearray()
    try:
        for text in texts:
            block += text
            if len(block) >= BLOCK:
                database.release()
                yield bytes(block)
                block.clear()
    finally:
        database.release()
    yield bytes(block)
