"""`list` and `show`. Looking changes nothing, and renews no idle time."""

import re
from argparse import Namespace
from itertools import chain, islice

from conversations import context, lifecycle, log, reading, state
from conversations.records import Entry, Head
from conversations.stores import store_of
from ops.terminal import output
from ops.terminal.options import scope_of, space_of
from spaces import scopes
from spaces.errors import ApiError, invalid
from spaces.models import Space
from spaces.responses import instant

PAGE = 1000
PLAIN = re.compile(r"[\w.:@/+-]+")


def list_(options: Namespace) -> None:
    if options.space:
        _list_conversations(space_of(options), options)
    elif scope_of(options):
        raise invalid("Name the space to filter in (--space).")
    else:
        _list_spaces(options)


def _list_spaces(options: Namespace) -> None:
    found = [(space, _count(space)) for space in Space.objects.all()]
    if options.json:
        for space, count in found:
            output.say_json(
                {"slug": space.slug, "store": space.store, "scope": space.scope, "conversations": count}
            )
    elif found:
        rows = [
            (s.slug, s.store, ", ".join(s.scope), "?" if n is None else f"{n:,}", s.name) for s, n in found
        ]
        output.table(("SPACE", "STORE", "SCOPE", "CONVERSATIONS", "NAME"), rows)
    else:
        output.say("There are no spaces yet.")


def _count(space: Space) -> int | None:
    try:
        return store_of(space).count({})
    except ApiError:  # Redis is down, and the other spaces do not need it
        return None


def _list_conversations(space: Space, options: Namespace) -> None:
    store, filters = store_of(space), scopes.narrow(space, scope_of(options))
    size = min(options.limit or PAGE, PAGE)
    heads = islice(chain.from_iterable(store.all_heads(filters, size)), options.limit or None)
    if options.json:
        for head in heads:
            output.say_json(lifecycle.head_json(space, head))
        return
    titles: tuple[str, ...] = ("LAST WRITE (UTC)", "MESSAGES", "TOKENS", "SCOPE")
    shown = 0
    while page := list(islice(heads, PAGE)):
        rows = [
            (_time(h.updated_at), f"{h.last_seq:<8,}", f"{h.total_tokens:<9,}", _scope(space, h))
            for h in page
        ]
        output.table(titles, rows)
        titles, shown = (), shown + len(page)
    total = store.count(filters)
    more = " --limit 0 lists them all." if shown < total else ""
    output.say(f"{shown:,} of {total:,} conversations.{more}")


def show(options: Namespace) -> None:
    space = space_of(options)
    ref = scopes.ref_of(space, scopes.narrow(space, scope_of(options)))
    head, store = lifecycle.get(ref), store_of(space)
    if options.context:
        built = reading.peek(ref)[1]
        output.say_json(built) if options.json else output.quote(context.as_text(built))
        return
    if options.json:
        output.say_json(lifecycle.head_json(space, head, state.load(store, head)))
    else:
        _show_head(space, head)
    first = max(head.last_seq - options.last + 1, 1) if options.last else 1
    for entry in store.pages(head, first, head.last_seq, 100):
        output.say_json(log.entry_json(entry)) if options.json else _show_entry(head, entry)


def _show_head(space: Space, head: Head) -> None:
    store = store_of(space)
    output.say(_scope(space, head))
    output.say(
        f"{head.last_seq:,} messages, {head.total_tokens:,} tokens, last written {_time(head.updated_at)} UTC"
    )
    for name, value in state.load(store, head).items():
        output.say(f"state {name!r} = {bytes(value).decode()}")
    for segment in store.summary(head):
        output.say()
        output.say(
            f"summary of {segment.from_seq}-{segment.to_seq}" + f"  L{segment.depth}" * bool(segment.depth)
        )
        output.quote(segment.text)


def _show_entry(head: Head, entry: Entry) -> None:
    read = entry.reading()
    marks = {"pinned": entry.seq in head.pins, "rewound": head.is_rewound(entry.seq)}
    output.say()
    output.say("  ".join([f"#{entry.seq}", read.role, _time(entry.created_at), *filter(marks.get, marks)]))
    calls = [f"call {call.name}({call.arguments})" for call in read.calls]
    parts = [read.text, *calls, *(result.text for result in read.results)]
    output.quote("\n".join(filter(None, parts)) or entry.body)


def _scope(space: Space, head: Head) -> str:
    """Values are quoted where a space or a quote in one could pass for another parameter."""
    values = head.scope | {space.partition_key: head.partition, "user_id": head.user_id}
    pairs = ((name, value) for name, value in values.items() if value)
    return " ".join(f"{name}={value if PLAIN.fullmatch(value) else repr(value)}" for name, value in pairs)


def _time(seconds: float) -> str:
    return f"{instant(seconds):%Y-%m-%d %H:%M:%S}"
