"""The database store's statements, and its records as rows."""

from collections.abc import Iterable
from typing import Any

from django.db.models import QuerySet

from conversations import models
from conversations.records import Entry, Head, Segment
from conversations.stores import codec, sql
from spaces.models import Receipt

# "+ 0" rules out the indexes by space, which look as good while statistics say that spaces are small.
HEAD = "SELECT head FROM conversations_conversation WHERE space_id + 0 = ? AND key = ?"
# A subquery for each key, which no planner can turn into a walk through the space.
HEADS_AT = (
    "SELECT (SELECT head FROM conversations_conversation own"
    " WHERE space_id + 0 = ? AND own.key = wanted.value)"
    " FROM {} wanted"
)
ENTRY_COLUMNS = ("seq", "turn", "tokens", "created_at", "traits", "body")
ENTRIES = (
    f"SELECT {', '.join(ENTRY_COLUMNS)} FROM conversations_message"
    " WHERE conversation_id = ? AND seq BETWEEN ? AND ? ORDER BY seq"
)
SUMMARY = "SELECT record FROM conversations_segment WHERE conversation_id = ? AND active ORDER BY from_seq"
RECEIPT = "SELECT fingerprint, answer FROM spaces_receipt WHERE digest = ?"
HEAD_COLUMNS = ("revision", "head", "updated_at", "active_at", "due_at", "id", "space_id", "key")
CREATE = (
    f"INSERT INTO conversations_conversation ({', '.join(HEAD_COLUMNS)})"
    " VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING id"
)
UPDATE = (
    "UPDATE conversations_conversation SET revision = ?, head = ?, updated_at = ?, active_at = ?, due_at = ?"
    " WHERE id = ? AND revision = ? RETURNING id"
)
# CREATE or UPDATE for many. It passes over a locked row, so that a long edit holds up no other conversation.
# As an insert it finds each row by its key, whatever the planner believes of the table.
SAVE_EACH = f"""
INSERT INTO conversations_conversation AS own ({", ".join(HEAD_COLUMNS)})
SELECT {", ".join(HEAD_COLUMNS)} FROM json_to_recordset(?) AS draft(
  base int8, revision int8, head text, updated_at float8, active_at int8, due_at float8,
  id int8, space_id int8, key text
) WHERE base IS NULL OR (
  SELECT true FROM conversations_conversation WHERE id = draft.id AND revision = base FOR UPDATE SKIP LOCKED
) ON CONFLICT (key, space_id) DO UPDATE SET {", ".join(f"{c} = excluded.{c}" for c in HEAD_COLUMNS[:5])}
WHERE own.id = excluded.id RETURNING id
"""
ALWAYS: sql.Statement = ("SELECT 1", ())


def _insert(model: Any, replacing: tuple[str, ...] = ()) -> sql.Insert:
    fields = model._meta.concrete_fields
    return sql.Insert(model._meta.db_table, tuple(f.column for f in fields if not f.auto_created), replacing)


ADD_HEADS = _insert(models.Conversation)
ADD_MESSAGES = _insert(models.Message)
PUT_MESSAGES = _insert(models.Message, ("conversation_id", "seq"))
PUT_SEGMENTS = _insert(models.Segment, ("conversation_id", "number"))
PUT_STATE = _insert(models.StateValue, ("bag", "name"))
ADD_CHANGES = _insert(models.StateChange)
ADD_LABELS = _insert(models.Label)
ADD_RECEIPTS = _insert(Receipt)


def minute(seconds: float) -> int:
    return int(seconds // 60 * 60)


def heads_of(rows: QuerySet[models.Conversation]) -> list[Head]:
    return [codec.head(text) for text in rows.values_list("head", flat=True)]


def entries_of(rows: Iterable[Any]) -> list[Entry]:
    return [
        Entry(seq, turn, tokens, at, codec.traits(traits), body)
        for seq, turn, tokens, at, traits, body in rows
    ]


def message_row(conversation_id: int, entry: Entry) -> sql.Row:
    return {
        "conversation_id": conversation_id,
        "seq": entry.seq,
        "turn": entry.turn,
        "tokens": entry.tokens,
        "created_at": entry.created_at,
        "traits": codec.text(entry.traits),
        "body": entry.body,
    }


def segment_row(conversation_id: int, segment: Segment) -> sql.Row:
    return {
        "conversation_id": conversation_id,
        "number": segment.id,
        "from_seq": segment.from_seq,
        "to_seq": segment.to_seq,
        "active": segment.state == "active",
        "redo": segment.redo,
        "record": codec.text(segment),
    }


def head_row(space_id: int, head: Head) -> sql.Row:
    times = head.updated_at, minute(head.updated_at), head.work.due_at or None
    values = head.revision, codec.text(head), *times, head.id, space_id, head.key
    return dict(zip(HEAD_COLUMNS, values, strict=True))
