"""Reading plain chat logs into the spool: one conversation a line, as an object with a `messages` list."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache

import msgspec

from conversations import incoming, shapes, state
from conversations.assembling import Assembly
from conversations.records import Bag, StateChange
from conversations.shapes.chat import ROLES
from conversations.stores import Draft
from ops.transfer.lines import Lines
from ops.transfer.options import Options
from ops.transfer.spool import Pager, Spool
from spaces import names, payloads, scopes
from spaces.errors import ApiError, invalid
from spaces.models import Space
from spaces.scopes import Ref

Fields = dict[str, msgspec.Raw]

OTHER_FIELDS = "imported"  # the state key that keeps what a line holds beside its messages and scope
# Many conversations share each of these, so a line's `id` is not taken for one.
SHARED_NAMES = ("flow_id", "app_name", "user_id")
WHOLE_NUMBER = re.compile(rb"-?\d+")
NULL = msgspec.Raw(b"null")


def read(lines: Lines, space: Space, options: Options, spool: Spool) -> None:
    for line in lines:
        log = Log(line, space)
        messages = incoming.prepare_all(log.messages())
        for index, message in enumerate(messages):
            if message.traits.role == "other":
                _check_role(index, message.body)
                spool.unknown += 1
        ref = _ref(log, space, options, spool, [message.body for message in messages])
        spool.check_new(ref.key)
        assembly, pager = Assembly(ref), Pager(spool, ref.key)
        for entry in assembly.add(messages):
            pager.add(entry)
        contents = assembly.finish()
        contents.entries = pager.finish()
        for bag, values in _state(ref, log.state()).items():
            if bag.conversation_id:
                contents.journal.append(StateChange(len(messages), values))
            else:
                spool.add_shared(bag, values)
        spool.add(lines.number, contents)


class Log:
    """One line. Its fields are taken out as they are used, and what is left is kept."""

    def __init__(self, line: bytes, space: Space) -> None:
        self._fields = _fields(line)
        self._known = {*space.scope, space.partition_key or "user_id", "user_id"}
        self._spelt: dict[str, str] = {}
        for given in self._fields:
            name = _usual_name(given)
            if name in self._known or name in ("messages", "scope", "state", "id"):
                if name in self._spelt:
                    raise invalid(f"Both {self._spelt[name]!r} and {given!r} are here. Keep one.")
                self._spelt[name] = given

    def take(self, name: str) -> msgspec.Raw:
        return self._fields.pop(self._spelt.pop(name)) if name in self._spelt else NULL

    def messages(self) -> list[msgspec.Raw]:
        raw = self.take("messages")
        if memoryview(raw)[0] != ord("["):
            example = '{"id": "42", "messages": [{"role": "user", "content": "Hello"}]}'
            raise invalid(f'It has no "messages" list. A line holds one whole conversation, as in {example}.')
        return msgspec.json.decode(raw, type=list[msgspec.Raw])

    def scope(self) -> list[tuple[str, str]]:
        """From its `scope` object and its own fields."""
        given = [(_usual_name(name), raw) for name, raw in self._object("scope").items()]
        given += [(name, self.take(name)) for name in sorted(self._known)]
        found = [(name, value_of(name, raw)) for name, raw in given if raw != NULL]
        return [(name, value) for name, value in found if value or name != "user_id"]

    def state(self) -> Fields:
        values = self._object("state")
        if self._fields and OTHER_FIELDS in values:
            raise invalid(
                f"Its state has the key {OTHER_FIELDS!r}, which is where its other fields go. Rename it."
            )
        return values | (
            {OTHER_FIELDS: msgspec.Raw(msgspec.json.encode(self._fields))} if self._fields else {}
        )

    def _object(self, name: str) -> Fields:
        raw = self.take(name)
        if raw != NULL and memoryview(raw)[0] != ord("{"):
            raise invalid(f"Its {name!r} must be an object. If it means something else, rename it.")
        return {} if raw == NULL else _fields(bytes(raw))


def value_of(name: str, raw: msgspec.Raw) -> str:
    """A whole number is taken as it is written, as it would be in a query."""
    text = bytes(raw)
    if text.startswith(b'"'):
        return msgspec.json.decode(text, type=str)
    if WHOLE_NUMBER.fullmatch(text):
        return text.decode()
    raise invalid(f"Its {name!r} must be text or a whole number, not {text[:40].decode(errors='replace')}.")


def _check_role(index: int, body: str) -> None:
    """A message is stored as written, so a misspelt role would start no turn, and no model would take it."""
    role = shapes.parse(body).get("role")
    if isinstance(role, str) and role not in ROLES:
        meant = re.sub(r"\W", "", unicodedata.normalize("NFKC", role[:40])).lower()
        if meant in ROLES:
            raise invalid(f"messages[{index}] has the role {role!r:.50}. Write it as {meant!r}.", "messages")


def _fields(text: bytes) -> Fields:
    fields = payloads.decode(text, Fields, envelope=2)
    # The reader keeps the last of two fields with one name, and the other's quotes are then missing.
    if text.count(b'"') != msgspec.json.encode(fields).count(b'"'):
        pairs = json.loads(text, object_pairs_hook=list, parse_int=str)
        name, times = Counter(name for name, _ in pairs).most_common(1)[0]
        if times > 1:
            raise invalid(f"The field {name!r:.80} is here twice. Keep one.")
    return fields


@lru_cache(maxsize=256)
def _usual_name(given: str) -> str:
    return re.sub(r"[- _]+", "_", names.snake_case(given[:80].strip())).lower()


def _ref(log: Log, space: Space, options: Options, spool: Spool, bodies: list[str]) -> Ref:
    given = dict(options.scope)
    for name, value in log.scope():
        if given.setdefault(name, value) != value:
            raise invalid(f"{name} is given as both {given[name]!r:.80} and {value!r:.80}. Keep one.", name)
    values = scopes.narrow(space, given)
    missing = [
        name for name in dict.fromkeys((*space.scope, space.partition_key)) if name and name not in values
    ]
    own = [
        name for name in missing if space.scope == [name] or name not in (*SHARED_NAMES, space.partition_key)
    ]
    if len(missing) == len(own) == 1:
        if (raw := log.take("id")) != NULL:
            values[own[0]] = scopes.check_value("id", value_of("id", raw))
        elif options.generate_ids:
            digest = scopes.digest(sorted(values.items()), bodies)[:16]
            values[own[0]] = f"{digest}-{spool.sightings(digest)}"
        else:
            raise _missing(own[0], "Give each line an id, or have ids made (--generate-ids).")
    elif missing:
        name = next(name for name in missing if name not in own[-1:])
        raise _missing(name, f"Add it to each line, or give one value for all (--scope {name}=VALUE).")
    return scopes.ref_of(space, values)


def _missing(name: str, cure: str) -> ApiError:
    return ApiError(400, "missing_parameter", f"It has no {name}, which this space needs. {cure}", name)


def _state(ref: Ref, values: Fields) -> Mapping[Bag, dict[str, str]]:
    if not values:
        return {}
    draft = Draft(ref, None)
    state.change(draft, values)
    return draft.state
