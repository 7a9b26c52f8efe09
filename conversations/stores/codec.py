"""Records to and from the JSON text that both stores keep."""

from typing import Any

import msgspec

from conversations.records import Bag, Entry, Head, Segment, StateChange, Traits, View

_encode = msgspec.json.Encoder().encode

head = msgspec.json.Decoder(Head).decode
entry = msgspec.json.Decoder(Entry).decode
entries = msgspec.json.Decoder(list[Entry]).decode
traits = msgspec.json.Decoder(Traits).decode
segment = msgspec.json.Decoder(Segment).decode
view = msgspec.json.Decoder(View).decode
bag = msgspec.json.Decoder(Bag).decode
state_change = msgspec.json.Decoder(StateChange).decode
plain = msgspec.json.decode


def text(record: Any) -> str:
    return _encode(record).decode()
