"""A worker's turn on one conversation: claim it, take one step with no lock held, and save or back off."""

import logging
import random
import time
from collections.abc import Callable

from conversations.records import Head
from conversations.stores import Draft, store_of
from conversations.stores.draft import new_token
from conversations.window import window_of
from spaces.errors import ApiError
from spaces.models import Provider, Space
from spaces.scopes import Ref
from summarizer import usage
from summarizer.model import ModelError
from summarizer.steps import Step
from summarizer.writers import Writer, writer_for

logger = logging.getLogger(__name__)

CLAIM_SECONDS = 15
RENEW_EVERY = 4
HANGING_AFTER = 20
SMALLEST_CHUNK = 200
CLOCK_SLACK = 0.2


def back_off(failures: int, asked_for: float = 0) -> float:
    """Doubles from half a second to 20 seconds, and in a long outage grows on to five minutes."""
    delay = min(0.5 * 2 ** min(failures - 1, 10), 20) if failures <= 20 else min(failures, 300)
    return max(delay * random.uniform(0.8, 1), min(asked_for, 300))


class Job:
    def __init__(self, space: Space, provider: Provider | None, key: str) -> None:
        self.space, self.provider, self.ref = space, provider, Ref(space, key)
        self.store, self.window = store_of(space), window_of(space)
        self.token = new_token()
        self.started = self.renewed = time.monotonic()

    def run(self) -> None:
        head = self._edit(self._claim)
        if head is None:
            return
        backing_off = head.work.retry_at > time.time()
        writer = Writer(provisional=True) if backing_off and self.provider else self._writer()
        try:
            step = self._step(head, writer)
        except (ModelError, ApiError) as error:
            self._failed(writer, error.message, getattr(error, "retry_after", 0))
        except Exception:
            logger.exception("A fold failed")
            self._failed(writer, "Memspace itself failed. The worker's log has the details.")
        else:
            self._save(step, release=True)

    def _writer(self) -> Writer:
        return writer_for(self.space, self.provider, self._tick)

    def _step(self, head: Head, writer: Writer) -> Step:
        while True:
            try:
                return Step(self.ref, head, writer).run()
            except ModelError as error:
                if not error.too_long or writer.chunk // 2 < SMALLEST_CHUNK:
                    raise
                writer.chunk //= 2

    def _claim(self, draft: Draft) -> Head | None:
        head, work = draft.head, draft.head.work
        if not work.due_at or work.due_at > draft.now + CLOCK_SLACK or work.claimed_until > draft.now:
            return None
        draft.changed = True
        if not self.window.has_work(head):  # the settings changed; sealing the draft clears the schedule
            return None
        work.claim, work.claimed_until = self.token, draft.now + CLAIM_SECONDS
        if (
            work.retry_at
            and work.retry_at <= draft.now + CLOCK_SLACK
            and not self.window.needs_stand_in(head)
        ):
            work.retry_at = draft.now  # a clock that is slightly behind must not call for a stand-in
        return head

    def _tick(self) -> None:
        """While the model is awaited: keeps the claim, and folds provisionally before a gap can open."""
        if time.monotonic() - self.renewed < RENEW_EVERY:
            return
        self.renewed = time.monotonic()
        hanging = self.renewed - self.started > HANGING_AFTER
        while (head := self._edit(self._renew)) and (
            self.window.needs_stand_in(head)
            or (hanging and self.window.fold_due(head) and self.window.most.reached_by(head))
        ):
            self._save(Step(self.ref, head, Writer(provisional=True)).run(), release=False)

    def _renew(self, draft: Draft) -> Head | None:
        if draft.head.work.claim != self.token:
            return None
        draft.head.work.claimed_until, draft.changed = draft.now + CLAIM_SECONDS, True
        return draft.head

    def _save(self, step: Step, *, release: bool) -> None:
        def plan(draft: Draft) -> Head | None:
            draft.changed = True
            holds, work = step.still_holds(draft.head), draft.head.work
            if holds:
                step.save(draft)
            if release:
                self._release(draft)
            if not step.writer.provisional and (step.writer.calls or not self.provider):
                work.failures, work.retry_at, work.error = 0, 0, ""
            if holds and step.revision.folded:
                work.since = draft.now
            return draft.head if holds else None

        saved, folded = self._edit(plan), step.revision.folded
        if saved and folded:
            growth = saved.summary_tokens - step.head.summary_tokens
            usage.record(self.space, step.writer, folds=1, tokens_saved=max(folded.source_tokens - growth, 0))
        elif step.writer.calls:
            usage.record(self.space, step.writer)

    def _failed(self, writer: Writer, message: str, retry_after: float = 0) -> None:
        def plan(draft: Draft) -> None:
            work, draft.changed = draft.head.work, True
            work.failures, work.error = work.failures + 1, message
            work.retry_at = draft.now + back_off(work.failures, retry_after)
            self._release(draft)

        if writer.provisional:  # the stand-in failed too; the claim's lapse is its back-off
            return
        self._edit(plan)
        usage.record(self.space, writer, failures=1)

    def _release(self, draft: Draft) -> None:
        work = draft.head.work
        if work.claim == self.token:
            work.claim, work.claimed_until, work.due_at = 0, 0, 0

    def _edit(self, plan: Callable[[Draft], Head | None]) -> Head | None:
        """A conversation that was deleted meanwhile is left so."""
        head: Head | None = self.store.edit(
            self.ref, lambda draft: None if draft.is_new else plan(draft), quick=True
        )
        return head
