"""Finds exact values in JSON arguments and results, and labels each with its key."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import msgspec

from conversations.facts import prose
from conversations.facts.prose import Found

MAX_JSON = 256_000  # longer text is read as prose, which needs no memory for a tree
MAX_DEPTH = 24
MAX_VALUE = 200

VAGUE_KEYS = frozenset({"id", "ids", "number", "code", "value", "key", "name", "ref", "uuid"})
ID_KEY = re.compile(r"(?:^|[ _.-])(?i:ids?|uuid|code|number|no|ref|reference|sku|zip|pin)$|[a-z](?:Id|ID)s?$")
MONEY_KEY = re.compile(r"(?i)amount|price|cost|balance|fee|refund|salary|budget|total$|charge")
ADDRESS_KEY = re.compile(r"(?i)(?:\w*address|street|line)_?\d?|city|state|province|country|zip|post\w*code")
STREET_KEY = re.compile(r"(?i)(?:\w*address|street|line)_?1?")
PLAIN = re.compile(r"[^\s<>\x00-\x1f]+")
DIGIT = re.compile(r"\d")
NOT_LABEL = re.compile(r"[^\w. -]+")


class Numeral(str):
    """A JSON number as it was written, so that 12.50 keeps its zero."""


_decode = msgspec.json.Decoder(float_hook=Numeral).decode


def find(text: str, label: str = "") -> Iterator[Found]:
    """The values in `text`, whether or not it is JSON. `label` serves those that have no key."""
    if len(text) <= MAX_JSON and text.lstrip()[:1] in ("{", "[", '"'):
        try:
            return _walk(_decode(text), label, "", 0)
        except (msgspec.DecodeError, RecursionError, UnicodeError):
            pass
    return _scalar(text.strip(), label, "") if label and len(text) <= MAX_VALUE else prose.find(text)


def _walk(node: Any, label: str, about: str, depth: int) -> Iterator[Found]:
    if isinstance(node, str):
        if depth < MAX_DEPTH and node[:2] in ('{"', "[{", '["'):
            try:
                yield from _walk(_decode(node), label, about, depth + 1)
                return
            except (msgspec.DecodeError, RecursionError):
                pass
        yield from _scalar(node, label, about)
    elif type(node) is int:
        yield from _scalar(Numeral(node), label, about)
    elif depth < MAX_DEPTH and isinstance(node, list):
        for item in node:
            yield from _walk(item, label, about, depth + 1)
    elif depth < MAX_DEPTH and isinstance(node, dict):
        yield from _record(node, label, about, depth + 1)


def _record(record: dict[str, Any], label: str, about: str, depth: int) -> Iterator[Found]:
    about = next((str(value) for key, value in record.items() if _identifies(key, value)), about)
    address = _address(record)
    if address:
        whole = ", ".join(" ".join(PLAIN.findall(part[:MAX_VALUE])) for part in address.values() if part)
        yield Found("address", label if "addr" in label.lower() else "address", whole[:MAX_VALUE], True)
    for key, value in record.items():
        if key in address and " " in value:
            continue
        if _is_code(key):
            yield Found("id", label or "id", key, keyed=False)
            yield from _walk(value, label, key, depth)
        else:
            yield from _walk(value, _key_label(label, key[:80]), about, depth)


def _address(record: dict[str, Any]) -> dict[str, str]:
    """The parts of a postal address, which are of use only together."""
    if "city" not in record:
        return {}
    parts = {key: value for key, value in record.items() if type(value) is str and ADDRESS_KEY.fullmatch(key)}
    return parts if any(STREET_KEY.fullmatch(key) and " " in parts[key] for key in parts) else {}


def _identifies(key: str, value: Any) -> bool:
    return type(value) in (str, int) and _names_an_id(key[-80:]) and _is_plain(str(value), 40)


def _is_plain(text: str, longest: int) -> bool:
    return len(text) <= longest and bool(PLAIN.fullmatch(text))


def _is_code(key: str) -> bool:
    return len(key) > 4 and _is_plain(key, 80) and len(DIGIT.findall(key)) > 2


@lru_cache(maxsize=1024)
def _names_an_id(key: str) -> bool:
    return bool(ID_KEY.search(key))


def _key_label(parent: str, key: str) -> str:
    if not key.isidentifier():
        key = NOT_LABEL.sub("", key).strip()
    if parent and (key.lower() in VAGUE_KEYS or MONEY_KEY.search(parent)):
        key = f"{parent.rpartition('.')[2]}.{key}"
    return key[-prose.MAX_LABEL :] or parent


def _scalar(value: str, label: str, about: str) -> Iterator[Found]:
    if not _is_plain(value, MAX_VALUE):
        for found in prose.find(value):
            bare = found.label == found.kind and label
            yield found._replace(label=label, keyed=found.value == value) if bare else found
    elif kind := _kind(value, label):
        owner = about if kind in ("amount", "number") else ""
        yield Found(kind, label or kind, str(value), bool(label), owner)  # a Numeral cannot be stored
    elif not value.isascii():
        yield from prose.find(value)


def _kind(value: str, label: str) -> str:
    if isinstance(value, Numeral):
        if _names_an_id(label):
            return "id" if len(value) > 1 else ""
        return "amount" if MONEY_KEY.search(label) else "number" if len(value) > 2 else ""
    if not value.isascii():
        return ""
    if not prose.SIGNAL.search(value):
        return "id" if len(value) > 2 and _names_an_id(label) else ""
    match = prose.VALUE.fullmatch(value)
    if match and match.lastgroup not in ("id", "letters"):
        return match.lastgroup or ""
    if _names_an_id(label):
        return "id"
    if prose.QUANTITY.fullmatch(value):
        return "amount" if MONEY_KEY.search(label) else "number" if len(value) > 2 else ""
    return "id" if len(value) > 3 and (value.isupper() or DIGIT.search(value)) else ""
