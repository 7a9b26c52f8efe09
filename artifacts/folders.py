"""Where an artifact's name leads: to its conversation's folder or, with `user:`, to its user's."""

import re
from collections.abc import Mapping

import msgspec

from conversations import lifecycle
from spaces import scopes
from spaces.errors import invalid
from spaces.models import Space
from spaces.scopes import Ref

SHARED = "user:"
LONGEST_NAME = 1024
CONTROL = re.compile(r"[\x00-\x1f\x7f]")


class Folder(msgspec.Struct, frozen=True):
    """`ref.user_id` is the owner of what is saved here."""

    ref: Ref
    shared: bool = False

    @classmethod
    def of_user(cls, space: Space, scope: Mapping[str, str], partition: str, user_id: str) -> "Folder":
        app = {"app_name": scope["app_name"]} if "app_name" in scope else {}
        key = scopes.digest(SHARED, partition, app, user_id)
        return cls(Ref(space, key, app | {"user_id": user_id}, partition, user_id), shared=True)


def check_name(name: str) -> bytes:
    """No name touches our disk, but callers join names to their own folders."""
    encoded = name.encode()
    if len(encoded) > LONGEST_NAME:
        raise invalid(f"An artifact's name is at most {LONGEST_NAME} bytes. Shorten it.", "name")
    if CONTROL.search(name):
        raise invalid("The artifact's name holds a control character. Remove it.", "name")
    if {"", ".", ".."} & set(re.split(r"[/\\]", name.removeprefix(SHARED))):
        raise invalid("No part of an artifact's name may be empty, '.' or '..'. Give a plain path.", "name")
    return encoded


def holding(space: Space, values: Mapping[str, str], name: str) -> Folder:
    """The folder for `name`. `values` come from `scopes.narrow`."""
    check_name(name)
    if not name.startswith(SHARED):
        return _own(space, values)
    if "user_id" not in values and not values.keys() >= set(space.scope):
        scopes.required(values, "user_id", f"A name that starts with {SHARED!r} belongs to a user.")
    folder = visible(space, values)[-1]
    if not folder.shared:
        raise invalid(f"A name that starts with {SHARED!r} belongs to a user. Pass user_id.", "user_id")
    return folder


def visible(space: Space, values: Mapping[str, str]) -> list[Folder]:
    """The conversation's folder, unless only a user is named, and then the user's, if one is known."""
    if "user_id" in values and not values.keys() >= set(space.scope):
        if "app_name" in space.scope:
            scopes.required(values, "app_name", "A user's artifacts are kept for each app.")
        return [Folder.of_user(space, values, scopes.partition_of(space, values), values["user_id"])]
    own = _own(space, values)
    ref = own.ref
    return [own, Folder.of_user(space, ref.scope, ref.partition, ref.user_id)] if ref.user_id else [own]


def label(name: str, value: str) -> str:
    return scopes.digest(name, value)


def labels(ref: Ref) -> str:
    pairs = {**ref.scope, ref.space.partition_key: ref.partition, "user_id": ref.user_id}
    return " ".join(label(name, value) for name, value in pairs.items() if value)


def _own(space: Space, values: Mapping[str, str]) -> Folder:
    ref = scopes.ref_of(space, values)
    head = lifecycle.find(ref)
    return Folder(msgspec.structs.replace(ref, user_id=head.user_id) if head and head.user_id else ref)
