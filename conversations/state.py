"""A conversation's state: its own keys, and the `app:` and `user:` keys that it shares."""

from collections.abc import Mapping

import msgspec
from django.conf import settings

from conversations.records import Bag, Head, StateChange
from conversations.stores import Draft, Store
from spaces import payloads
from spaces.errors import invalid, too_large

Values = dict[str, msgspec.Raw]
LONGEST_KEY = 256


def shared_bags(partition: str, scope: Mapping[str, str], user_id: str) -> list[Bag]:
    """The app's bag, and the user's if one is known."""
    app = Bag(partition=partition, app_name=scope.get("app_name", ""))
    return [app, msgspec.structs.replace(app, user_id=user_id)] if user_id else [app]


def change(draft: Draft, values: Values) -> None:
    """Each key replaces the stored one. Own keys are also journalled against `last_seq`, for forks."""
    if len(values) > settings.MAX_STATE_KEYS:
        raise too_large(f"A write sets at most {settings.MAX_STATE_KEYS} state keys. Nest them.", "state")
    head, own = draft.head, Bag(draft.head.id)
    app, *user = shared_bags(head.partition, head.scope, head.user_id or draft.ref.user_id)
    changes: dict[Bag, dict[str, str]] = {}
    for name, raw in values.items():
        if name.startswith("temp:"):
            continue
        _check(name, raw)
        if name.startswith("user:") and not user:
            raise invalid(f"The state key {name!r} belongs to a user. Pass user_id.", "user_id")
        bag = app if name.startswith("app:") else user[0] if name.startswith("user:") else own
        changes.setdefault(bag, {})[name] = payloads.compact(raw)
    for bag, changed in changes.items():
        draft.state.setdefault(bag, {}).update(changed)
    if own in changes:
        draft.journal.append(StateChange(head.last_seq, changes[own]))
    draft.touch()


def load(store: Store, head: Head, user_id: str = "", draft: Draft | None = None) -> Values:
    """With `draft`, the state as it will be once that is committed."""
    values = store.state([Bag(head.id), *shared_bags(head.partition, head.scope, head.user_id or user_id)])
    for changed in draft.state.values() if draft else ():
        values |= changed
    return as_raw(values)


def as_raw(values: dict[str, str]) -> Values:
    return {name: msgspec.Raw(text) for name, text in values.items()}


def _check(name: str, raw: msgspec.Raw) -> None:
    if len(name) > LONGEST_KEY:
        raise invalid(f"A state key is longer than {LONGEST_KEY} characters. Shorten it.", "state")
    if len(raw) > settings.MAX_MESSAGE_BYTES:
        raise too_large(
            f"The state value {name!r} is larger than {settings.MAX_MESSAGE_BYTES} bytes.", "state"
        )
