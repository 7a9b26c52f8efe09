"""The `postgres` store: the database alone, whether PostgreSQL or SQLite."""

import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from conversations import models
from conversations.records import Bag, Contents, Entry, Head, Segment, StateChange
from conversations.stores import codec, sql, tables
from conversations.stores.base import Filters, Store
from conversations.stores.draft import Draft, Edit, Plan
from conversations.stores.lookups import Among
from conversations.window import UNLIMITED
from spaces.groups import Groups, Take
from spaces.models import Receipt
from spaces.receipts import Claim
from spaces.scopes import Ref

_appends = Groups[Edit](patience=0.05)


class DatabaseStore(Store):
    def head(self, key: str) -> Head | None:
        rows = sql.query(tables.HEAD, (self.space.pk, key))
        return codec.head(rows[0][0]) if rows else None

    def entries(self, head: Head, first: int, last: int) -> list[Entry]:
        return tables.entries_of(sql.query(tables.ENTRIES, (head.id, first, last))) if first <= last else []

    def entries_at(self, head: Head, seqs: Collection[int]) -> list[Entry]:
        if len(seqs) == max(seqs, default=-1) - min(seqs, default=0) + 1:
            return self.entries(head, min(seqs, default=1), max(seqs, default=0))
        rows = models.Message.objects.filter(conversation_id=head.id, seq__in=seqs).order_by("seq")
        return tables.entries_of(rows.values_list(*tables.ENTRY_COLUMNS))

    def summary(self, head: Head) -> list[Segment]:
        return (
            [codec.segment(row[0]) for row in sql.query(tables.SUMMARY, (head.id,))]
            if head.folded_seq
            else []
        )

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
            rows = sql.query(tables.HEAD + " FOR UPDATE" * sql.is_postgres(), (self.space.pk, key))
            yield codec.head(rows[0][0]) if rows else None

    def _receipt(self, digest: str) -> tuple[str, str] | None:
        return next(iter(sql.query(tables.RECEIPT, (digest,))), None)

    def _commit(self, draft: Draft) -> bool:
        head = draft.head
        if not sql.write_if(self._guard(draft), self._inserts([draft])):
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
            tables.head_row(self.space.pk, draft.head)
            | {"base": None if draft.is_new else draft.base_revision}
            for draft in sorted(drafts, key=lambda draft: draft.ref.key)  # or two groups could deadlock
        ]
        saved = sql.write_each((tables.SAVE_EACH, (codec.text(heads),)), self._inserts(drafts))
        return [draft for draft in drafts if draft.head.id in saved]

    def _guard(self, draft: Draft) -> sql.Statement:
        if not draft.changed:
            return tables.ALWAYS
        *values, space_id, key = tables.head_row(self.space.pk, draft.head).values()
        if draft.is_new:
            return tables.CREATE, (*values, space_id, key)
        return tables.UPDATE, (*values, draft.base_revision)

    def _inserts(self, drafts: Sequence[Draft]) -> list[tuple[sql.Insert, list[sql.Row]]]:
        gathered: dict[sql.Insert, list[sql.Row]] = {}
        for draft in drafts:
            for insert, rows in self._rows(draft):
                if rows:
                    gathered.setdefault(insert, []).extend(rows)
        return list(gathered.items())

    def _rows(self, draft: Draft) -> Iterator[tuple[sql.Insert, list[sql.Row]]]:
        owner = draft.head.id
        yield (
            tables.PUT_MESSAGES if draft.reshaped else tables.ADD_MESSAGES,
            [tables.message_row(owner, e) for e in draft.entries],
        )
        yield tables.ADD_RECEIPTS, draft.receipts
        if draft.is_new and draft.changed:
            yield (
                tables.ADD_LABELS,
                [{"conversation_id": owner, "label": label} for label in self.labels(draft.head)],
            )
        if draft.segments:
            yield (
                tables.PUT_SEGMENTS,
                [tables.segment_row(owner, segment) for segment in draft.segments.values()],
            )
        if draft.state:
            yield (
                tables.PUT_STATE,
                [row for bag, values in draft.state.items() for row in self._state_rows(bag, values)],
            )
            yield (
                tables.ADD_CHANGES,
                [{"conversation_id": owner, "record": codec.text(c)} for c in draft.journal],
            )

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
        return tables.heads_of(rows.order_by("-id")[:limit])

    def count(self, filters: Filters, idle_before: float | None = None) -> int:
        if idle_before is None:
            return (self._matching(filters) if filters else self._own()).count()
        rows = self._idle(idle_before)
        return (
            rows.filter(id__in=self._matching(filters).values("conversation_id")) if filters else rows
        ).count()

    def idle(self, before: float, limit: int) -> list[Head]:
        return tables.heads_of(self._idle(before).order_by("active_at")[:limit])

    def written(self, since: float, until: float, limit: int, min_seq: int = 1) -> list[Head]:
        rows = self._own().filter(
            active_at__range=(tables.minute(since), until), updated_at__range=(since, until)
        )
        reaches = Exists(models.Message.objects.filter(conversation_id=OuterRef("id"), seq=min_seq))
        return tables.heads_of(rows.filter(reaches)[:limit])

    def activity(self, since: float) -> tuple[int, float]:
        last = self._own().order_by("-active_at").values_list("active_at", flat=True).first()
        return self._own().filter(active_at__gte=tables.minute(since)).count(), last or 0

    def due(self, before: float, limit: int) -> list[Head]:
        return tables.heads_of(
            self._own().filter(due_at__isnull=False, due_at__lte=before).order_by("due_at")[:limit]
        )

    def backlog(self) -> int:
        return self._own().filter(due_at__isnull=False).count()

    def delete(self, heads: Sequence[Head], idle_before: float | None = None) -> list[Head]:
        with transaction.atomic(), sql.by_index():
            rows = models.Conversation.objects.filter(Among("id", [head.id for head in heads]))
            if idle_before is not None:
                rows = rows.filter(updated_at__lt=idle_before)
            # Locked first, so that an append either is deleted with the rest or starts a new conversation.
            gone = tables.heads_of(rows.select_for_update().order_by("id"))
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
        sql.write_if(tables.ALWAYS, [(tables.PUT_STATE, self._state_rows(bag, values))])

    def drop_shared(self, bags: Sequence[Bag], before: float = UNLIMITED) -> None:
        for start in range(0, len(bags), 1000):
            self._drop_bags(bags[start : start + 1000], before)

    def _drop_bags(self, bags: Sequence[Bag], before: float = UNLIMITED) -> None:
        digests = [self.bag_digest(bag) for bag in bags]
        models.StateValue.objects.filter(Among("bag", digests), written_at__lt=before).delete()

    def heads_at(self, keys: Sequence[str]) -> list[Head]:
        source = "json_array_elements_text(?::json)" if sql.is_postgres() else "json_each(?)"
        rows = sql.query(tables.HEADS_AT.format(source), (self.space.pk, codec.text(keys)))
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
        for owner, seq, turn, tokens, at, traits, body in rows(models.Message, "seq", *tables.ENTRY_COLUMNS):
            found[owner].entries.append(Entry(seq, turn, tokens, at, codec.traits(traits), body))
        return list(found.values())

    def insert(self, drafts: Sequence[Draft]) -> list[Draft]:
        heads = [tables.head_row(self.space.pk, draft.head) for draft in drafts]
        with sql.batch():
            stored = sql.write_if(tables.ALWAYS, [(tables.ADD_HEADS, heads), *self._inserts(drafts)])
        return list(drafts) if stored else super()._commit_each(drafts)

    def insert_long(self, draft: Draft, pages: Iterable[list[Entry]]) -> bool:
        with sql.batch():
            if not self._commit(draft):
                return False
            for page in pages:
                if not sql.write_if(
                    tables.ALWAYS,
                    [(tables.ADD_MESSAGES, [tables.message_row(draft.head.id, e) for e in page])],
                ):
                    return False
        return True

    def _own(self) -> QuerySet[models.Conversation]:
        return models.Conversation.objects.filter(space_id=self.space.pk)

    def _idle(self, before: float) -> QuerySet[models.Conversation]:
        return self._own().filter(active_at__lte=tables.minute(before), updated_at__lt=before)

    def _matching(self, filters: Filters) -> QuerySet[models.Label]:
        """Walks the rarest label. No planner can tell which: a flow has thousands, a thread has one."""
        found = [models.Label.objects.filter(label=self.label(*pair)) for pair in filters.items()]
        if len(found) > 1:
            found.sort(key=lambda rows: rows.values("label")[:2000].count())
        rarest, *others = found
        for rows in others:
            rarest = rarest.filter(Exists(rows.filter(conversation_id=OuterRef("conversation_id"))))
        return rarest
