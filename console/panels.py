"""What the right-hand side of the Conversations tab shows of one conversation. Nothing here writes."""

import time
from collections.abc import Sequence
from typing import Any

from django.http import HttpRequest
from django.utils.html import format_html, format_html_join

from artifacts import browsing as files
from console import browsing, meters, transcript
from console.excerpts import excerpt
from console.markdown import Markdown
from console.transcript import Transcript
from conversations import lifecycle, reading, search, shapes, state
from conversations.context import Context
from conversations.records import Entry, Head, Segment, View
from conversations.stores import store_of
from conversations.window import window_of
from spaces.errors import not_found
from spaces.models import Space
from summarizer import builtin

Panel = dict[str, Any]

MOST_RECENT = 120
MOST_PINNED = 20
MOST_SEGMENTS = 40
MOST_FACTS = 120
MOST_KEYS = 200
PAGE = 50
PAGE_BYTES = 4 * 2**20
MOST_MATCHES = 25
SEARCH_TOKENS = 12_000
LONGEST_QUERY = 500
OVERDUE_SECONDS = 60


def overview(request: HttpRequest, space: Space, head: Head) -> Panel:
    view, context = peek(space, head)
    head, window, markdown = view.head, window_of(space), Markdown()
    start = context.recent.from_seq if context.recent else head.last_seq + 1
    recent = [entry for entry in view.tail if entry.seq >= start][-MOST_RECENT:]
    start = recent[0].seq if recent else start
    earlier = [entry for entry in view.held + view.tail if entry.seq < start]
    pinned = [entry for entry in earlier if entry.seq in context.pinned]
    request_repeated = [entry for entry in earlier if entry.seq == context.request and entry not in pinned]
    segments = segments_shown(view.segments[-MOST_SEGMENTS:], markdown)
    messages = Transcript(head, markdown)
    preamble = sum(entry.tokens for entry in pinned if entry.traits.preamble)
    sampled = store_of(space).segments(head, ids=meters.sampled_ids(head)) if head.last_segment else []
    return {
        "head": head,
        "context": context,
        "window": window,
        "gauge": meters.gauge(head, window),
        "chart": meters.chart(head, window, sampled, preamble, context.tokens),
        "segments": segments,
        "more_segments": view.segments[:-MOST_SEGMENTS][-1:],
        "facts": context.summary.facts[:MOST_FACTS] if context.summary else [],
        "recent": messages.bubbles(request_repeated + recent),
        "pinned": messages.bubbles(pinned[:MOST_PINNED]),
        "more_pinned": max(len(pinned) - MOST_PINNED, 0),
        "before_recent": max(start - 1 - PAGE, 0),
        "unshown": start - 1 - window.floor(head) - sum(entry.seq > window.floor(head) for entry in pinned),
        "saved": round(100 - 100 * context.tokens / head.total_tokens) if context.summary else 0,
    }


def agent_view(request: HttpRequest, space: Space, head: Head) -> Panel:
    view, context = peek(space, head)
    written = {entry.body: entry for entry in view.held + view.tail}
    numbered = list(enumerate(context.messages, 1))
    skipped = max(len(numbered) - MOST_RECENT, 0)
    del numbered[MOST_PINNED : MOST_PINNED + skipped]
    room = min(transcript.PAGE_CHARACTERS // max(len(numbered), 1), 4 * transcript.MOST_CHARACTERS)
    messages = [_as_sent(position, bytes(raw).decode(), written, room) for position, raw in numbered]
    pinned = sum(entry.tokens for entry in written.values() if entry.seq in context.pinned)
    summary = next((sent["tokens"] for sent in messages if not sent["seq"]), 0) if context.summary else 0
    shares = meters.shares(Pinned=pinned, Summary=summary, Turns=context.tokens - pinned - summary)
    return {
        "context": context,
        "shares": shares,
        "sent": messages,
        "skipped": skipped,
        "skipped_after": MOST_PINNED,
    }


def messages(request: HttpRequest, space: Space, head: Head) -> Panel:
    after = browsing.integer(request, "after")
    first = max(head.last_seq - PAGE + 1, 1) if after is None else min(after, head.last_seq) + 1
    return _page(space, head, first, head.last_seq) | {"lowest": 1}


def segment(request: HttpRequest, space: Space, head: Head, number: int) -> Panel:
    store, markdown = store_of(space), Markdown()
    found = store.segments(head, ids=[number]) if number <= head.last_segment else []
    if not found:
        raise not_found("There is no such segment. A pop may have withdrawn it.")
    made = found[0]
    panel = {"shown": segments_shown(found, markdown)[0], "facts": made.facts[:MOST_FACTS]}
    if made.parts:
        parts = sorted(store.segments(head, ids=made.parts), key=lambda part: part.from_seq)
        return panel | {"parts": segments_shown(parts, markdown)}
    first = min(max((browsing.integer(request, "after") or 0) + 1, made.from_seq), made.to_seq)
    return panel | _page(space, head, first, made.to_seq) | {"lowest": made.from_seq}


def found(request: HttpRequest, space: Space, head: Head) -> Panel:
    q = request.GET.get("q", "").strip()[:LONGEST_QUERY]
    hits = search.hits(lifecycle.ref_to(space, head), head, q, SEARCH_TOKENS) if q else []
    best = sorted((hit for hit in hits if hit.is_match), key=lambda hit: hit.rank)[:MOST_MATCHES]
    matches = [
        (entry, *transcript.SPEAKERS[entry.traits.role], excerpt(entry.reading().full_text(), q))
        for entry, _, _ in best
    ]
    return {"q": q, "matches": matches}


def belongings(request: HttpRequest, space: Space, head: Head) -> Panel:
    values = list(state.load(store_of(space), head).items())
    room = min(transcript.PAGE_CHARACTERS // max(len(values[:MOST_KEYS]), 1), transcript.MOST_CHARACTERS)
    rows, following = files.of_conversation(space, head, PAGE // 2, browsing.integer(request, "before"))
    return {
        "state": [(name, transcript.pretty(bytes(raw).decode(), room)) for name, raw in values[:MOST_KEYS]],
        "more_keys": max(len(values) - MOST_KEYS, 0),
        "rows": rows,
        "following": following,
    }


def fold_status(space: Space, head: Head) -> str:
    window, work = window_of(space), head.work
    if work.failures and window.has_work(head):
        return "failing"
    if not window.pending(head):
        return ""
    return "overdue" if 0 < work.due_at < time.time() - OVERDUE_SECONDS else "pending"


def segments_shown(segments: Sequence[Segment], markdown: Markdown) -> list[tuple[Segment, str]]:
    texts = [(each, transcript.cut(each.text, 4 * transcript.MOST_CHARACTERS)) for each in segments]
    return [(each, markdown(text) if each.model else _extracts(text)) for each, text in texts]


def _extracts(text: str) -> str:
    """The built-in summarizer writes no Markdown, but a line for each speaker."""
    rows = []
    for line in filter(None, text.splitlines()):
        said = builtin.SPEAKER.fullmatch(line)
        rows.append(format_html("<b>{}:</b> {}", *said.groups()) if said else line)
    return format_html('<div class="extracts">{}</div>', format_html_join("", "<p>{}</p>", zip(rows)))


def peek(space: Space, head: Head) -> tuple[View, Context]:
    view, context = reading.peek(lifecycle.ref_to(space, head))
    if view is None:
        raise not_found("This conversation was deleted a moment ago.")
    return view, context


def entries_from(space: Space, head: Head, first: int, last: int) -> list[Entry]:
    """A page of messages, which is shorter where they are very large."""
    entries, size = [], 0
    for entry in store_of(space).pages(head, first, min(last, first + PAGE - 1), 10):
        entries.append(entry)
        if (size := size + len(entry.body)) > PAGE_BYTES:
            break
    return entries


def _page(space: Space, head: Head, first: int, last: int) -> Panel:
    entries = entries_from(space, head, first, last)
    end = entries[-1].seq if entries else last
    return {
        "bubbles": Transcript(head).bubbles(entries),
        "first": first,
        "end": end,
        "earlier": max(first - 1 - PAGE, 0),
        "has_later": end < last,
    }


def _as_sent(position: int, body: str, written: dict[str, Entry], room: int) -> Panel:
    said, entry = shapes.read(shapes.parse(body)), written.get(body)
    return {
        "position": position,
        "role": said.role,
        "seq": entry and entry.seq,
        "tokens": entry.tokens if entry else said.count_tokens(),
        "text": transcript.cut(said.full_text(), room),
        "json": transcript.pretty(body, room),
    }
