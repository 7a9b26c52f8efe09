"""Writes and reads in this process, through the services that the API calls."""

import io
import json

import msgspec

from conversations import appending, incoming, state
from conversations.stores import store_of
from ops import transfer
from spaces import scopes
from spaces.holdings import Selection
from tests.support.space import user


def ref(space, thread, **values):
    return scopes.ref_of(space, {"flow_id": "f", "thread_id": thread} | values)


def raw(value):
    return msgspec.Raw(json.dumps(value))


def append(space, thread, *messages, values=None, **scope):
    batch = incoming.prepare([raw(message) for message in messages or [user("Hello")]])
    appending.append(ref(space, thread, **scope), batch, {k: raw(v) for k, v in (values or {}).items()})


def threads(space):
    return sorted(head.scope["thread_id"] for heads in store_of(space).all_heads({}) for head in heads)


def stored(space, thread, **scope):
    """Its head, messages and state."""
    store = store_of(space)
    head = store.head(ref(space, thread, **scope).key)
    messages = [json.loads(entry.body) for entry in store.pages(head, 1, head.last_seq)]
    return head, messages, json.loads(msgspec.json.encode(state.load(store, head)))


def export(space, **filters):
    return b"".join(transfer.export(Selection(space, filters), "test"))


def load(into, *lines, **options):
    """Each line is an object, or its own text."""
    texts = [line if isinstance(line, bytes) else json.dumps(line).encode() for line in lines]
    options = transfer.Options(**{"space": into.slug if into else ""} | options)
    return transfer.import_file(io.BytesIO(b"\n".join(texts)), "test", options)
