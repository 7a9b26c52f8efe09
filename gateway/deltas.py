"""Puts a streamed completion together from its chunks."""

import json
from typing import Any

from conversations.shapes.reading import field, objects

Json = dict[str, Any]
# Some servers repeat these in every chunk, where others send them once.
WHOLE = frozenset({"role", "id", "type", "format"})


class Text(list[str]):
    """A string that is still growing."""


class Items(dict[Any, Json]):
    """A list whose items grow by their `index`."""

    latest: dict[Any, Any]

    def __init__(self) -> None:
        self.latest = {}

    def slot(self, item: Json) -> Json:
        """Some servers give no index, or 0 for every call, and then a new id starts a new item."""
        index = item["index"] if isinstance(item.get("index"), int) else None
        current = self.get(self.latest.get(index))
        if current is None or (item.get("id") and current.get("id") not in (None, "", item["id"])):
            self.latest[index] = len(self)
            current = self[len(self)] = {}
        return current


class Assembly:
    """Of several choices, the first is kept."""

    def __init__(self) -> None:
        self.envelope: Json = {}
        self.message: Json = {"role": "assistant", "content": None}
        self.finish_reason: Any = None
        self.size = 0
        self.begun = False

    def add(self, chunk: Json) -> bool:
        """Whether the chunk adds to any choice without ending the first."""
        self.envelope |= {name: value for name, value in chunk.items() if value and name != "choices"}
        choices = objects(chunk.get("choices"))
        ending = False
        for choice in choices:
            if not choice.get("index"):
                self.begun = True
                self._merge(self.message, field(choice, "delta"))
                if choice.get("finish_reason"):
                    self.finish_reason, ending = choice["finish_reason"], True
        return not ending and any(_says_something(field(choice, "delta")) for choice in choices)

    def completion(self) -> bytes:
        choice = {"index": 0, "message": _settled(self.message), "finish_reason": self.finish_reason}
        text = json.dumps(
            self.envelope | {"object": "chat.completion", "choices": [choice]}, ensure_ascii=False
        )
        # The two halves of an emoji may have come in different chunks.
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()

    def _merge(self, whole: Json, delta: Json) -> None:
        for name, value in delta.items():
            held = whole.get(name)
            if value is None or value == [] or (name in WHOLE and (held or not value)):
                continue
            if isinstance(value, str) and name not in WHOLE:
                self._extend(whole, name, value)
            elif isinstance(value, dict):
                self._merge(_part(whole, name, dict), value)
            elif isinstance(value, list) and (name == "tool_calls" or _is_indexed(value)):
                items = _part(whole, name, Items)
                for item in objects(value):
                    kept = {key: part for key, part in item.items() if (name, key) != ("tool_calls", "index")}
                    self._merge(items.slot(item), kept)
            elif isinstance(value, list):
                self.size += len(json.dumps(value))
                _part(whole, name, list).extend(value)
            else:
                whole[name] = value

    def _extend(self, whole: Json, name: str, piece: str) -> None:
        text = _part(whole, name, Text)
        if piece and not (name == "name" and text == [piece]):
            self.size += len(piece)
            text.append(piece)


def _part(whole: Json, name: str, kind: type) -> Any:
    if type(whole.get(name)) is not kind:
        whole[name] = kind()
    return whole[name]


def _is_indexed(items: list[Any]) -> bool:
    return all(isinstance(item, dict) and "index" in item for item in items)


def _says_something(delta: Json) -> bool:
    return any(value for name, value in delta.items() if name != "role")


def _settled(value: Any) -> Any:
    if isinstance(value, Text):
        return "".join(value)
    if isinstance(value, Items):
        return [_settled(item) for item in value.values()]
    return {name: _settled(part) for name, part in value.items()} if isinstance(value, dict) else value
