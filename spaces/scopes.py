"""From a request's parameters to the one conversation, or the set of them, that they name."""

import hashlib
from collections.abc import Collection, Iterable, Mapping
from typing import Any
from urllib.parse import unquote_plus

import msgspec
from django.conf import settings

from spaces import names
from spaces.access import Caller
from spaces.errors import ApiError, forbidden, invalid
from spaces.models import Space

MOST_NAMES = 100


def digest(*parts: Any) -> str:
    return hashlib.blake2b(msgspec.json.encode(parts), digest_size=16).hexdigest()


class Ref(msgspec.Struct, frozen=True):
    """The address of one conversation. `user_id` is the user whom the caller named, if any."""

    space: Space
    key: str
    scope: dict[str, str] = {}
    partition: str = ""
    user_id: str = ""

    @classmethod
    def to(cls, space: Space, scope: dict[str, str], partition: str = "", user_id: str = "") -> "Ref":
        return cls(space, digest(partition, sorted(scope.items())), scope, partition, user_id)

    def check_owner(self, owner: str) -> None:
        check_owner(self.user_id, owner)


def check_owner(named: str, owner: str) -> None:
    if named and owner and named != owner:
        raise forbidden("This belongs to another user than the user_id given.", "user_id")


def parse_query(query: str) -> dict[str, str]:
    """Strict, where Django's parser is forgiving: a repeated name or a bad byte could mix two scopes."""
    try:
        if not query.isascii():
            query = query.encode("latin-1").decode()  # WSGI hands over raw bytes as Latin-1
        pairs = [pair.partition("=")[::2] for pair in query.split("&") if pair]
        if "%" in query or "+" in query:
            pairs = [(_unquote(name), _unquote(value)) for name, value in pairs]
    except UnicodeError:
        raise invalid("The query is not valid UTF-8. Percent-encode its values as UTF-8.") from None
    return normalized(pairs)


def _unquote(text: str) -> str:
    return unquote_plus(text, errors="strict")


def normalized(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    values: dict[str, str] = {}
    for given, value in pairs:
        if len(values) == MOST_NAMES:
            raise invalid(f"More than {MOST_NAMES} parameters are given. No call takes so many.")
        name = names.snake_case(given[:80])
        if name in values:
            raise invalid(f"The parameter {name!r} is given twice. Give it once.", name)
        values[name] = value
    return values


def check_value(name: str, value: str) -> str:
    if not value:
        raise ApiError(400, "missing_parameter", f"The parameter {name!r} is empty. Give it a value.", name)
    if len(value) > settings.MAX_SCOPE_VALUE:
        raise invalid(f"The value of {name!r} is longer than {settings.MAX_SCOPE_VALUE} characters.", name)
    if "\0" in value:
        raise invalid(f"The value of {name!r} holds a NUL character. Remove it.", name)
    return value


def narrow(
    space: Space, given: Mapping[str, str], caller: Caller | None = None, options: Collection[str] = ()
) -> dict[str, str]:
    """Checks the scope, partition and user among `given`, and fills in what the key and the space fix.

    Every way into a space's data goes through here. `options` are other names that the call takes.
    """
    fixed = {}
    if flow := (space.flow.slug if space.flow else caller.flow if caller else ""):
        fixed["flow_id"] = flow
    if caller and (pinned := caller.partition) and fixed.setdefault(space.partition_key, pinned) != pinned:
        raise forbidden("This key's partition is not the flow that it may use.", space.partition_key)
    known = (*space.scope, space.partition_key or "user_id", "user_id")
    values = {name: value for name, value in fixed.items() if name in known}
    for name, value in given.items():
        if name in known or name in fixed:
            if fixed.get(name, value) != check_value(name, value):
                raise forbidden(f"This call may use only {name}={fixed[name]!r}.", name)
            if name in known:
                values[name] = value
        elif name not in options:
            takes = ", ".join(dict.fromkeys((*known, *options)))
            raise ApiError(
                400, "unknown_parameter", f"Unknown parameter {name!r}. This call takes {takes}.", name
            )
    return values


def partition_of(space: Space, values: Mapping[str, str]) -> str:
    if not space.partition_key:
        return ""
    return required(values, space.partition_key, "This space is partitioned by it.")


def ref_of(space: Space, values: Mapping[str, str]) -> Ref:
    """`values` come from `narrow`, and must hold the whole scope."""
    scope = {name: values.get(name) or required(values, name, "The scope needs it.") for name in space.scope}
    return Ref.to(space, scope, partition_of(space, values), values.get("user_id", ""))


def required(values: Mapping[str, str], name: str, reason: str) -> str:
    if name not in values:
        raise ApiError(400, "missing_parameter", f"The parameter {name!r} is missing. {reason}", name)
    return values[name]
