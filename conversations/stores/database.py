"""The `postgres` store: the database alone, whether PostgreSQL or SQLite."""

import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from conversations import models
from conversations.records import Bag, Contents, Entry, Head, Segment, StateChange
from conversations.stores import codec, sql
from conversations.stores.base import Filters, Store
from conversations.stores.draft import Draft, Edit, Plan
from conversations.stores.lookups import Among
from conversations.window import UNLIMITED
from spaces.groups import Groups, Take
from spaces.models import Receipt
from spaces.receipts import Claim
from spaces.scopes import Ref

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

_appends = Groups[Edit](patience=0.05)


class DatabaseStore(Store):
    def head(self, key: str) -> Head | None:
        rows = sql.query(HEAD, (self.space.pk, key))
        return codec.head(rows[0][0]) if rows else None

    def entries(self, head: Head, first: int, last: int) -> list[Entry]:
        return _entries(sql.query(ENTRIES, (head.id, first, last))) if first <= last else []

    def entries_at(self, head: Head, seqs: Collection[int]) -> list[Entry]:
        if len(seqs) == max(seqs, default=-1) - min(seqs, default=0) + 1:
            return self.entries(head, min(seqs, default=1), max(seqs, default=0))
        rows = models.Message.objects.filter(conversation_id=head.id, seq__in=seqs).order_by("seq")
        return _entries(rows.values_list(*ENTRY_COLUMNS))

    def summary(self, head: Head) -> list[Segment]:
        return [codec.segment(row[0]) for row in sql.query(SUMMARY, (head.id,))] if head.folded_seq else []

    def segments(
        self,
        head: Head,
        *,
        ids: Collection[int] | None = None,
        overlapping: tuple[int, int] = (0, UNLIMITED),
        redo: bool = False,
        limit: int | None = None,
    ) -> list[Segment]:
        rows = models.Segment.objects.filter(
            conversation_id=head.id, to_seq__gte=overlapping[0], from_seq__lte=overlapping[1]
        )
        if ids is not None:
            rows = rows.filter(number__in=ids)
        if redo:
            rows = rows.filter(redo=True)
        return [
            codec.segment(record)
            for record in rows.order_by("number").values_list("record", flat=True)[:limit]
        ]

    def state(self, bags: Sequence[Bag]) -> dict[str, str]:
        marks = ", ".join("?" * len(bags))
        statement = f"SELECT name, value FROM conversations_statevalue WHERE bag IN ({marks}) ORDER BY id"
        return {
            codec.plain(name): value for name, value in sql.query(statement, [*map(self.bag_digest, bags)])
        }

    def journal(self, head: Head) -> list[StateChange]:
        rows = models.StateChange.objects.filter(conversation_id=head.id).order_by("id")
        return [codec.state_change(record) for record in rows.values_list("record", flat=True)]

    def extend(self, ref: Ref, plan: Plan, claim: Claim | None) -> Any:
        """Appends that reach this process together share their round trips and their commit."""
        if not sql.is_postgres() or sql.in_transaction():
            return super().extend(ref, plan, claim)
        edit = Edit(ref, plan, claim)
        _appends.join((self.space.pk, self.space.updated_at), edit, self._extend_each)
        return edit.answer if edit.draft else self.edit(ref, plan, claim)

    def _extend_each(self, take: Take[Edit]) -> None:
        edits = list({edit.ref.key: edit for edit in reversed(take())}.values())
        with self._writing(edits) as hints:
            self._attempt(edits, hints)

    @contextmanager
    def _locked(self, key: str) -> Iterator[Head | None]:
        with transaction.atomic():
            rows = sql.query(HEAD + " FOR UPDATE" * sql.is_postgres(), (self.space.pk, key))
            yield codec.head(rows[0][0]) if rows else None

    def _receipt(self, digest: str) -> tuple[str, str] | None:
        return next(iter(sql.query(RECEIPT, (digest,))), None)

    def _commit(self, draft: Draft) -> bool:
        head = draft.head
        if not sql.write_if(self._guard(draft), self._tables([draft])):
            return False
        # Only plans that run under the lock remove anything, so these share its transaction.
        if head.last_seq < draft.base_seq:
            models.Message.objects.filter(conversation_id=head.id, seq__gt=head.last_seq).delete()
        if draft.dropped_segments:
            models.Segment.objects.filter(conversation_id=head.id, number__in=draft.dropped_segments).delete()
        return True

    def _commit_each(self, drafts: Sequence[Draft]) -> list[Draft]:
        if len(drafts) < 2:
            return super()._commit_each(drafts)
        heads = [
            self._head_row(draft.head) | {"base": None if draft.is_new else draft.base_revision}
            for draft in sorted(drafts, key=lambda draft: draft.ref.key)  # or two groups could deadlock
        ]
        saved = sql.write_each((SAVE_EACH, (codec.text(heads),)), self._tables(drafts))
        return [draft for draft in drafts if draft.head.id in saved]

    def _guard(self, draft: Draft) -> sql.Statement:
        if not draft.changed:
            return ALWAYS
        values = [*self._head_row(draft.head).values()]
        return (CREATE, values) if draft.is_new else (UPDATE, [*values[:-2], draft.base_revision])

    def _head_row(self, head: Head) -> sql.Row:
        times = head.updated_at, _minute(head.updated_at), head.work.due_at or None
        values = head.revision, codec.text(head), *times, head.id, self.space.pk, head.key
        return dict(zip(HEAD_COLUMNS, values, strict=True))

    def _tables(self, drafts: Sequence[Draft]) -> list[tuple[sql.Insert, list[sql.Row]]]:
        tables: dict[sql.Insert, list[sql.Row]] = {}
        for draft in drafts:
            for insert, rows in self._rows(draft):
                if rows:
                    tables.setdefault(insert, []).extend(rows)
        return list(tables.items())

    def _rows(self, draft: Draft) -> Iterator[tuple[sql.Insert, list[sql.Row]]]:
        owner = draft.head.id
        yield (
            PUT_MESSAGES if draft.reshaped else ADD_MESSAGES,
            [_message_row(owner, e) for e in draft.entries],
        )
        yield ADD_RECEIPTS, draft.receipts
        if draft.is_new and draft.changed:
            yield (
                ADD_LABELS,
                [{"conversation_id": owner, "label": label} for label in self.labels(draft.head)],
            )
        if draft.segments:
            yield PUT_SEGMENTS, [_segment_row(owner, segment) for segment in draft.segments.values()]
        if draft.state:
            yield (
                PUT_STATE,
                [row for bag, values in draft.state.items() for row in self._state_rows(bag, values)],
            )
            yield ADD_CHANGES, [{"conversation_id": owner, "record": codec.text(c)} for c in draft.journal]

    def _state_rows(self, bag: Bag, values: dict[str, str]) -> list[sql.Row]:
        shared = not bag.conversation_id
        common = {
            "bag": self.bag_digest(bag),
            "space_id": self.space.pk,
            "shared": shared,
            "written_at": time.time(),
        }
        common |= {"partition": bag.partition, "app_name": bag.app_name, "user_id": bag.user_id}
        # Writers from several conversations lock shared rows in one order, or they could deadlock.
        names = sorted(values) if shared else values
        return [common | {"name": codec.text(name), "value": values[name]} for name in names]

    def heads(self, filters: Filters, limit: int, before_id: int | None = None) -> list[Head]:
        rows = self._own()
        if filters:
            ids = self._matching(filters).order_by("-conversation_id")
            ids = ids if before_id is None else ids.filter(conversation_id__lt=before_id)
            rows = models.Conversation.objects.filter(
                id__in=list(ids.values_list("conversation_id", flat=True)[:limit])
            )
        elif before_id is not None:
            rows = rows.filter(id__lt=before_id)
        return _heads(rows.order_by("-id")[:limit])

    def count(self, filters: Filters, idle_before: float | None = None) -> int:
        if idle_before is None:
            return (self._matching(filters) if filters else self._own()).count()
        rows = self._idle(idle_before)
        return (
            rows.filter(id__in=self._matching(filters).values("conversation_id")) if filters else rows
        ).count()

    def idle(self, before: float, limit: int) -> list[Head]:
        return _heads(self._idle(before).order_by("active_at")[:limit])

    def written(self, since: float, until: float, limit: int, min_seq: int = 1) -> list[Head]:
        rows = self._own().filter(active_at__range=(_minute(since), until), updated_at__range=(since, until))
        reaches = Exists(models.Message.objects.filter(conversation_id=OuterRef("id"), seq=min_seq))
        return _heads(rows.filter(reaches)[:limit])

    def activity(self, since: float) -> tuple[int, float]:
        last = self._own().order_by("-active_at").values_list("active_at", flat=True).first()
        return self._own().filter(active_at__gte=_minute(since)).count(), last or 0

    def due(self, before: float, limit: int) -> list[Head]:
        return _heads(self._own().filter(due_at__isnull=False, due_at__lte=before).order_by("due_at")[:limit])

    def backlog(self) -> int:
        return self._own().filter(due_at__isnull=False).count()

    def delete(self, heads: Sequence[Head], idle_before: float | None = None) -> list[Head]:
        with transaction.atomic(), sql.by_index():
            rows = models.Conversation.objects.filter(Among("id", [head.id for head in heads]))
            if idle_before is not None:
                rows = rows.filter(updated_at__lt=idle_before)
            # Locked first, so that an append either is deleted with the rest or starts a new conversation.
            gone = _heads(rows.select_for_update().order_by("id"))
            ids = [head.id for head in gone]
            models.Conversation.objects.filter(Among("id", ids)).delete()
            for child in (models.Message, models.Segment, models.Label, models.StateChange, Receipt):
                child.objects.filter(Among("conversation_id", ids)).delete()
            self._drop_bags([Bag(conversation_id) for conversation_id in ids])
        return gone

    def shared_bags(self, user_id: str | None = None) -> list[Bag]:
        rows = models.StateValue.objects.filter(space_id=self.space.pk, shared=True)
        if user_id is not None:
            rows = rows.filter(user_id=user_id)
        return [Bag(0, *names) for names in rows.values_list("partition", "app_name", "user_id").distinct()]

    def put_shared(self, bag: Bag, values: dict[str, str]) -> None:
        sql.write_if(ALWAYS, [(PUT_STATE, self._state_rows(bag, values))])

    def drop_shared(self, bags: Sequence[Bag], before: float = UNLIMITED) -> None:
        for start in range(0, len(bags), 1000):
            self._drop_bags(bags[start : start + 1000], before)

    def _drop_bags(self, bags: Sequence[Bag], before: float = UNLIMITED) -> None:
        digests = [self.bag_digest(bag) for bag in bags]
        models.StateValue.objects.filter(Among("bag", digests), written_at__lt=before).delete()

    def heads_at(self, keys: Sequence[str]) -> list[Head]:
        source = "json_array_elements_text(?::json)" if sql.is_postgres() else "json_each(?)"
        rows = sql.query(HEADS_AT.format(source), (self.space.pk, codec.text(keys)))
        return [codec.head(text) for (text,) in rows if text]

    def contents(self, heads: Sequence[Head]) -> list[Contents]:
        found = {head.id: Contents(head) for head in heads}

        def rows(model: Any, order: str, *columns: str) -> Any:
            own = model.objects.filter(Among("conversation_id", list(found))).order_by(
                "conversation_id", order
            )
            with sql.by_index():
                return list(own.values_list("conversation_id", *columns))

        for owner, record in rows(models.Segment, "number", "record"):
            found[owner].segments.append(codec.segment(record))
        for owner, record in rows(models.StateChange, "id", "record"):
            found[owner].journal.append(codec.state_change(record))
        for owner, seq, turn, tokens, at, traits, body in rows(models.Message, "seq", *ENTRY_COLUMNS):
            found[owner].entries.append(Entry(seq, turn, tokens, at, codec.traits(traits), body))
        return list(found.values())

    def insert(self, drafts: Sequence[Draft]) -> list[Draft]:
        heads = [self._head_row(draft.head) for draft in drafts]
        with sql.batch():
            stored = sql.write_if(ALWAYS, [(ADD_HEADS, heads), *self._tables(drafts)])
        return list(drafts) if stored else super().insert(drafts)

    def insert_long(self, draft: Draft, pages: Iterable[list[Entry]]) -> bool:
        with sql.batch():
            if not self._commit(draft):
                return False
            for page in pages:
                if not sql.write_if(ALWAYS, [(ADD_MESSAGES, [_message_row(draft.head.id, e) for e in page])]):
                    return False
        return True

    def _own(self) -> QuerySet[models.Conversation]:
        return models.Conversation.objects.filter(space_id=self.space.pk)

    def _idle(self, before: float) -> QuerySet[models.Conversation]:
        return self._own().filter(active_at__lte=_minute(before), updated_at__lt=before)

    def _matching(self, filters: Filters) -> QuerySet[models.Label]:
        """Walks the rarest label. No planner can tell which: a flow has thousands, a thread has one."""
        found = [models.Label.objects.filter(label=self.label(*pair)) for pair in filters.items()]
        if len(found) > 1:
            found.sort(key=lambda rows: rows.values("label")[:2000].count())
        rarest, *others = found
        for rows in others:
            rarest = rarest.filter(Exists(rows.filter(conversation_id=OuterRef("conversation_id"))))
        return rarest


def _minute(seconds: float) -> int:
    return int(seconds // 60 * 60)


def _heads(rows: QuerySet[models.Conversation]) -> list[Head]:
    return [codec.head(text) for text in rows.values_list("head", flat=True)]


def _entries(rows: Iterable[Any]) -> list[Entry]:
    return [
        Entry(seq, turn, tokens, at, codec.traits(traits), body)
        for seq, turn, tokens, at, traits, body in rows
    ]


def _message_row(conversation_id: int, entry: Entry) -> sql.Row:
    return {
        "conversation_id": conversation_id,
        "seq": entry.seq,
        "turn": entry.turn,
        "tokens": entry.tokens,
        "created_at": entry.created_at,
        "traits": codec.text(entry.traits),
        "body": entry.body,
    }


def _segment_row(conversation_id: int, segment: Segment) -> sql.Row:
    return {
        "conversation_id": conversation_id,
        "number": segment.id,
        "from_seq": segment.from_seq,
        "to_seq": segment.to_seq,
        "active": segment.state == "active",
        "redo": segment.redo,
        "record": codec.text(segment),
    }
