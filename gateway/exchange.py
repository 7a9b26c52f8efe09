"""One call's dealings with its conversation: the context to send, and then the record of both sides."""

import copy
from collections.abc import Callable
from typing import Any

import msgspec

from conversations import appending, correcting, incoming, reading, tail
from conversations.incoming import Incoming
from conversations.records import Entry, Head, View
from conversations.shapes.reading import as_text, field
from conversations.stores import Draft, Store, store_of
from conversations.window import window_of
from gateway import history, likeness
from gateway.history import Log, Overlap
from gateway.request import ChatRequest
from spaces.receipts import Claim
from spaces.scopes import Ref

# Holds the reply's place while the context is built, so that a call which is still open gets its stub.
AWAITED = '{"role":"assistant","content":""}'


class Exchange:
    def __init__(self, ref: Ref, request: ChatRequest) -> None:
        self.ref, self.request, self.sent = ref, request, request.dialogue
        self.view = reading.read_view(ref)
        self.overlap = Overlap()
        if self.view:
            self.overlap = history.overlap(
                Log(store_of(ref.space), self.view.head, self.view.tail), self.sent
            )
        self.new = incoming.prepare(self.sent.messages[self.overlap.known :])

    def context(self, max_tokens: int | None = None, q: str = "") -> list[msgspec.Raw]:
        """The context as it would be with the new messages stored. Nothing is written."""
        store = store_of(self.ref.space)
        draft = Draft(self.ref, _copy(self.view.head) if self.view else None)
        view = self._without_replaced(store, draft)
        appending.add(store, draft, self._additions(self.overlap))
        last = draft.entries[-1:] or view.tail[-1:]
        if awaiting := any(entry.traits.calls or entry.traits.answers for entry in last):
            appending.add(store, draft, [msgspec.structs.replace(incoming.measure(AWAITED), tokens=0)])
        held, recent = ([*map(_acceptable, part)] for part in (view.held, view.tail + draft.entries))
        extended = View(draft.head, view.segments, held, recent)
        messages = reading.built(self.ref, extended, max_tokens, q).messages
        if awaiting and messages and bytes(messages[-1]) == AWAITED.encode():
            messages.pop()
        return self._without_the_prompt(messages, view)

    def record(self, ref: Ref, reply: Incoming, claim: Claim | None, answer: Callable[[Draft], Any]) -> Any:
        """Commits the new messages and the reply together. `ref` has the space's settings as they are now."""
        store = store_of(ref.space)

        def plan(draft: Draft) -> Any:
            overlap = self.overlap if self._is_unchanged(draft) else self._overlap_now(store, draft.head)
            if overlap.replaced:
                correcting.take_back(store, draft, overlap.replaced)
                correcting.erased(draft, overlap.replaced[0].seq, overlap.replaced[-1].seq)
            appending.add(store, draft, [*self._additions(overlap), reply])
            return answer(draft)

        # Only a request that resends history can come to replace a turn, which needs the lock.
        return store.edit(ref, plan, claim, quick="assistant" not in self.sent.roles)

    def _is_unchanged(self, draft: Draft) -> bool:
        if self.view is None:
            return draft.is_new
        then, now = self.view.head, draft.head
        return (then.id, then.last_seq, then.erasures) == (now.id, now.last_seq, now.erasures)

    def _overlap_now(self, store: Store, head: Head) -> Overlap:
        """Others wrote while the provider answered. Their inputs stay, and what they erased stays erased."""
        log = Log(store, head)
        found = history.overlap(log, self.sent)
        if found.replaced and found.known < len(self.sent):
            found = history.overlap(log, self.sent, may_replace=False)
        return found if found.known >= self.overlap.known else Overlap(self.overlap.known)

    def _additions(self, overlap: Overlap) -> list[Incoming]:
        repeated = [Incoming(entry.body, entry.tokens, entry.traits) for entry in overlap.repeated]
        return repeated + self.new[overlap.known - self.overlap.known :]

    def _without_replaced(self, store: Store, draft: Draft) -> View:
        if not self.overlap.replaced:
            return self.view or View(draft.head, [], [], [])
        correcting.take_back(store, draft, self.overlap.replaced)
        view = tail.load(store, draft.head, window_of(self.ref.space))
        if draft.summary is not None and self.ref.space.summarize:
            view.segments = draft.summary
        return view

    def _without_the_prompt(self, messages: list[msgspec.Raw], view: View) -> list[msgspec.Raw]:
        """A system prompt that the log has too is sent once."""
        stored = [entry for entry in (*view.held, *view.tail) if entry.traits.preamble]
        if not (stored and self.request.prompt):
            return messages
        prompt = {likeness.of_message(message) for message in self.request.prompt}
        doubles = {entry.body.encode() for entry in stored if likeness.of_entry(entry) in prompt}
        return [message for message in messages if bytes(message) not in doubles]


def _acceptable(entry: Entry) -> Entry:
    """Providers give replies that they will not take back: with no content, or an empty list of calls.
    One such reply in the log would have every later call refused, and so may the adapters' `origin`."""
    is_reply = entry.traits.role == "assistant" and not entry.traits.calls
    is_doubtful = is_reply and ('"content":"' not in entry.body or '"tool_calls"' in entry.body)
    if entry.traits.shape != "chat" or not (is_doubtful or '"origin":{"framework"' in entry.body):
        return entry
    message = entry.message()
    if "framework" in field(message, "origin"):
        del message["origin"]
    if is_reply:
        message.pop("tool_calls", None)
        message["content"] = message.get("content") or as_text(message.get("refusal"))
    return msgspec.structs.replace(entry, body=msgspec.json.encode(message).decode())


def _copy(head: Head) -> Head:
    return msgspec.structs.replace(
        head, pins=list(head.pins), rewound=list(head.rewound), work=copy.copy(head.work)
    )
