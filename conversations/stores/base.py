"""The store interface. A store keeps records and commits drafts; every rule about them lives above it."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from typing import Any

from conversations import signals, tail
from conversations.records import Bag, Contents, Entry, Head, Segment, StateChange, View
from conversations.stores import sql
from conversations.stores.draft import Draft, Edit, Plan
from conversations.window import UNLIMITED, window_of
from spaces.errors import ApiError, unavailable
from spaces.models import Space
from spaces.receipts import Claim
from spaces.scopes import Ref, digest

Filters = Mapping[str, str]  # scope parameters, the partition key and `user_id`, each with its value
ATTEMPTS = 50


class Replan(Exception):
    """Raised by a plan that finds that what it read has changed under it."""


class Store(ABC):
    """One space's conversations."""

    def __init__(self, space: Space) -> None:
        self.space = space

    # One conversation

    @abstractmethod
    def head(self, key: str) -> Head | None: ...

    @abstractmethod
    def entries(self, head: Head, first: int, last: int) -> list[Entry]:
        """The messages from seq `first` to `last`, both included."""

    @abstractmethod
    def entries_at(self, head: Head, seqs: Collection[int]) -> list[Entry]: ...

    @abstractmethod
    def summary(self, head: Head) -> list[Segment]:
        """The active segments, oldest first."""

    @abstractmethod
    def segments(
        self,
        head: Head,
        *,
        ids: Collection[int] | None = None,
        overlapping: tuple[int, int] = (0, UNLIMITED),
        redo: bool = False,
        limit: int | None = None,
    ) -> list[Segment]:
        """Segments in any state, by id: a segment comes after its parts."""

    @abstractmethod
    def state(self, bags: Sequence[Bag]) -> dict[str, str]:
        """The keys of all `bags`, with their values as JSON text."""

    @abstractmethod
    def journal(self, head: Head) -> list[StateChange]: ...

    def end(self, head: Head) -> None:  # noqa: B027
        """Clears what Redis holds of the conversation."""

    def settle(self, key: str) -> None:  # noqa: B027
        """For a repeat that is answered without `edit`: its first attempt may have died after the commit."""

    def view(self, key: str, known_revision: int = 0) -> View | None:
        """What a context is built from. If the revision is `known_revision`, this is `UNCHANGED`."""
        head = self.head(key)
        for _ in range(ATTEMPTS):
            if head is None or head.revision == known_revision:
                return UNCHANGED if head else None
            view = tail.load(self, head, window_of(self.space))
            # Appends leave what was read valid. Anything else may have torn it.
            head = self.head(key)
            if head and (head.id, head.epoch) == (view.head.id, view.head.epoch):
                return view
        raise unavailable("This conversation is changing too fast to read. Try again.")

    def pages(self, head: Head, first: int, last: int, size: int = 500) -> Iterator[Entry]:
        for start in range(first, last + 1, size):
            yield from self.entries(head, start, min(start + size - 1, last))

    def backwards(self, head: Head, first: int, last: int, size: int = 64) -> Iterator[Entry]:
        while last >= first:
            yield from reversed(self.entries(head, max(last - size + 1, first), last))
            last, size = last - size, min(size * 2, 1000)

    # Changing one

    def edit(self, ref: Ref, plan: Plan, claim: Claim | None = None, *, quick: bool = False) -> Any:
        """Commits the draft that `plan` fills in, with the receipt for `claim`, and returns plan's answer.

        The plan may run more than once, so it must change nothing but the draft. With `quick`, it first
        runs with no lock, on a head that may be stale: that draft is committed only if the head was current.
        """
        edit = Edit(ref, plan, claim)
        with self._writing([edit]) as hints:
            if quick and not sql.in_transaction():
                self._attempt([edit], hints)
            if edit.draft is None:
                self._under_lock(edit)
        return edit.answer

    def extend(self, ref: Ref, plan: Plan, claim: Claim | None) -> Any:
        """A quick `edit` whose plan reads nothing and only adds a few messages. Any thread may run it."""
        return self.edit(ref, plan, claim, quick=True)

    def _writing(self, edits: Sequence[Edit]) -> AbstractContextManager[Iterable[Head]]:
        """Surrounds every change. It gives those of the heads that it knows, which may be stale."""
        return nullcontext(())

    def _attempt(self, edits: Sequence[Edit], hints: Iterable[Head]) -> None:
        """Commits, with no lock, those whose head was current. Each is of a different conversation."""
        heads = {head.key: head for head in hints}
        if unknown := [edit.ref.key for edit in edits if edit.ref.key not in heads]:
            found = self.heads_at(unknown) if len(unknown) > 1 else [self.head(unknown[0])]
            heads |= {head.key: head for head in found if head}
        planned = {}
        for edit in edits:
            with suppress(ApiError):  # a refusal may come from the stale head, or belong to a repeat
                draft = self._planned(edit, heads.get(edit.ref.key))
                if draft.changed:
                    planned[draft] = edit
        for draft in self._commit_each(list(planned)):
            planned[draft].draft = self._committed(draft)

    def _under_lock(self, edit: Edit) -> None:
        claim = edit.claim
        for _ in range(ATTEMPTS):
            with suppress(Replan), self._locked(edit.ref.key) as head:
                if claim and (receipt := self._receipt(claim.digest)):
                    edit.answer = claim.replay(*receipt)
                    return
                draft = self._planned(edit, head)
                if not (draft.changed or claim) or self._commit(draft):
                    edit.draft = self._committed(draft)
                    return
        raise unavailable("This conversation is too busy. Try again.")

    def _planned(self, edit: Edit, head: Head | None) -> Draft:
        draft = Draft(edit.ref, head)
        edit.answer = edit.plan(draft)
        if draft.changed:
            draft.seal()
        if edit.claim:
            draft.receipts.append(edit.claim.receipt(edit.answer, draft.head.id))
        return draft

    def _committed(self, draft: Draft) -> Draft:
        if draft.changed and (delay := draft.wake_in()) is not None:
            sql.after_commit(
                partial(signals.fold_due.send, Store, space=self.space, key=draft.ref.key, delay=delay)
            )
        return draft

    def first_answer(self, claim: Claim) -> Any | None:
        """The answer that a write with this claim has had already, if any."""
        receipt = self._receipt(claim.digest)
        return claim.replay(*receipt) if receipt else None

    @abstractmethod
    def _locked(self, key: str) -> AbstractContextManager[Head | None]: ...

    @abstractmethod
    def _receipt(self, digest: str) -> tuple[str, str] | None:
        """Its fingerprint and answer."""

    @abstractmethod
    def _commit(self, draft: Draft) -> bool:
        """False, with nothing written, if the revision has moved or the receipt exists."""

    def _commit_each(self, drafts: Sequence[Draft]) -> list[Draft]:
        """Those that were committed."""
        return [draft for draft in drafts if self._commit(draft)]

    # Many

    @abstractmethod
    def heads(self, filters: Filters, limit: int, before_id: int | None = None) -> list[Head]:
        """Newest first."""

    @abstractmethod
    def count(self, filters: Filters, idle_before: float | None = None) -> int: ...

    @abstractmethod
    def idle(self, before: float, limit: int) -> list[Head]:
        """Some of the conversations last written before that time."""

    @abstractmethod
    def written(self, since: float, until: float, limit: int, min_seq: int = 1) -> list[Head]:
        """Some of the conversations last written between those times that reach `min_seq`."""

    @abstractmethod
    def activity(self, since: float) -> tuple[int, float]:
        """How many conversations were written since then, and when the last write was, to the minute."""

    @abstractmethod
    def due(self, before: float, limit: int) -> list[Head]:
        """Those that a worker should have looked at by then, longest overdue first."""

    @abstractmethod
    def backlog(self) -> int:
        """How many have work waiting, under way or to be retried."""

    @abstractmethod
    def delete(self, heads: Sequence[Head], idle_before: float | None = None) -> list[Head]:
        """Removes them with their messages, segments, own state and receipts; returns those that went."""

    @abstractmethod
    def shared_bags(self, user_id: str | None = None) -> list[Bag]: ...

    @abstractmethod
    def put_shared(self, bag: Bag, values: dict[str, str]) -> None: ...

    @abstractmethod
    def drop_shared(self, bags: Sequence[Bag], before: float = UNLIMITED) -> None:
        """Spares what is newer than `before`."""

    def drop_receipts(self, fields: Mapping[str, str], before: float) -> None:  # noqa: B027
        """Removes the receipts with those fields that it keeps outside the database."""

    def all_heads(self, filters: Filters, size: int = 500) -> Iterator[list[Head]]:
        before_id = None
        while heads := self.heads(filters, size, before_id):
            yield heads
            before_id = heads[-1].id

    # In bulk, for export and import

    @abstractmethod
    def heads_at(self, keys: Sequence[str]) -> list[Head]: ...

    def contents(self, heads: Sequence[Head]) -> list[Contents]:
        """Right only for those whose revision is still the same afterwards."""
        return [
            Contents(head, self.segments(head), self.journal(head), self.entries(head, 1, head.last_seq))
            for head in heads
        ]

    def insert(self, drafts: Sequence[Draft]) -> list[Draft]:
        """Commits the sealed drafts of new conversations, and returns those whose scope was free."""
        return self._commit_each(drafts)

    @abstractmethod
    def insert_long(self, draft: Draft, pages: Iterable[list[Entry]]) -> bool:
        """The same for one whose messages come in pages. No reader sees it until it is whole."""

    # Digests that both stores index by

    def label(self, name: str, value: str) -> int:
        text = f"{self.space.uid}\0{name}\0{value}".encode(errors="replace")
        return int.from_bytes(hashlib.blake2b(text, digest_size=8).digest(), signed=True)

    def labels(self, head: Head) -> set[int]:
        pairs = [*head.scope.items(), (self.space.partition_key, head.partition), ("user_id", head.user_id)]
        return {self.label(name, value) for name, value in pairs if value}

    def bag_digest(self, bag: Bag) -> str:
        return digest(self.space.uid, bag.conversation_id, bag.partition, bag.app_name, bag.user_id)


UNCHANGED = View(Head(id=0, key="", scope={}), [], [], [])
