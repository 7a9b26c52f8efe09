"""One conversation: its log, context and state."""

from collections.abc import Mapping
from typing import Any, Literal

from memspace._wire.handle import Handle, Mode, Page, Pages, ScopeValue, given, operation, or_none, scope_of
from memspace._wire.protocol import Steps
from memspace.artifacts import Artifacts
from memspace.types import Appended, Context, ConversationInfo, Entry, State

PAGE_SIZE = 1000


class Conversation(Handle[Mode]):
    @operation
    def append(
        self,
        *messages: Any,
        state: State | None = None,
        expected_last_seq: int | None = None,
        create: bool = True,
        idempotency_key: str | None = None,
    ) -> Steps[Appended]:
        """Store messages (dictionaries, or an SDK's pydantic models) and a change of state, all or none.

        Retries are safe without `idempotency_key`. Give one to make a repeat from another process safe too.
        """
        body = given(messages=messages, state=state, expected_last_seq=expected_last_seq)
        if not create:
            body["create"] = False
        return self._call(Appended, "POST", "/messages", body, idempotency_key)

    @operation
    def context(
        self, *, max_tokens: int | None = None, wait: float | None = None, q: str | None = None
    ) -> Steps[Context]:
        """`wait` is how many seconds to wait for a pending fold; `q` adds older messages that answer it."""
        request = self._request("GET", "/context", max_tokens=max_tokens, wait=wait, q=q)
        request.wait = wait or 0
        return (yield from self._send(request)).parse(Context)

    @operation
    def context_text(
        self, *, max_tokens: int | None = None, wait: float | None = None, q: str | None = None
    ) -> Steps[str]:
        request = self._request("GET", "/context", max_tokens=max_tokens, wait=wait, q=q, format="text")
        request.wait = wait or 0
        return (yield from self._send(request)).body.decode()

    def log(
        self,
        *,
        after: int | None = None,
        before: int | None = None,
        order: Literal["asc", "desc"] = "asc",
        limit: int | None = None,
    ) -> Pages[Mode, Entry]:
        """The messages as written, folded or not. `limit` counts over all pages."""

        def fetch(previous: Page[Entry] | None, count: int) -> Steps[Page[Entry]]:
            size = PAGE_SIZE if limit is None else min(PAGE_SIZE, limit - count)
            if size <= 0:
                return Page([])
            bounds = {"after": after, "before": before}
            if previous:
                bounds["after" if order == "asc" else "before"] = previous.data[-1].seq
            return (yield from self._call(Page[Entry], "GET", "/messages", order=order, limit=size, **bounds))

        return Pages(self._transport, fetch)

    @operation
    def tail(self, count: int) -> Steps[list[Entry]]:
        """The newest `count` entries, oldest first."""
        return (yield from self.log(order="desc", limit=count)._all())[::-1]

    @operation
    def search(self, q: str, *, max_tokens: int | None = None) -> Steps[list[Entry]]:
        return (yield from self._call(Page[Entry], "GET", "/search", q=q, max_tokens=max_tokens)).data

    @operation
    def summarize(self) -> Steps[None]:
        """Ask for a fold now. `context(wait=...)` waits for it."""
        return self._do("POST", "/summarize")

    @operation
    def pop(self) -> Steps[Entry | None]:
        return or_none(self._call(Entry, "DELETE", "/messages/last"))

    @operation
    def redact(self, seq: int) -> Steps[None]:
        return self._do("DELETE", f"/messages/{seq:d}")

    @operation
    def pin(self, seq: int) -> Steps[None]:
        return self._do("PUT", f"/messages/{seq:d}/pin")

    @operation
    def unpin(self, seq: int) -> Steps[None]:
        return self._do("DELETE", f"/messages/{seq:d}/pin")

    @operation
    def create(self, state: State | None = None) -> Steps[ConversationInfo]:
        """Raises `Conflict` if it exists. An append creates it too."""
        return self._call(ConversationInfo, "POST", "/conversation", given(state=state))

    @operation
    def get(self) -> Steps[ConversationInfo | None]:
        return or_none(self._call(ConversationInfo, "GET", "/conversation"))

    @operation
    def update_state(self, changes: Mapping[str, Any]) -> Steps[None]:
        return self._do("PATCH", "/conversation/state", changes)

    @operation
    def end(self) -> Steps[None]:
        return self._do("POST", "/conversation/end")

    @operation
    def delete(self) -> Steps[None]:
        """Silent if there is nothing to delete."""
        return self._do("DELETE", "/conversation")

    @operation
    def fork(self, /, *, at_seq: int | None = None, **scope: ScopeValue) -> Steps["Conversation[Mode]"]:
        """A copy up to `at_seq`. `scope` holds the parameters that differ from this conversation's."""
        target = self._params | scope_of(scope)
        yield from self._do("POST", "/conversation/fork", given(scope=target, at_seq=at_seq))
        return Conversation(self._transport, self._path, target)

    @property
    def artifacts(self) -> Artifacts[Mode]:
        return Artifacts(self._transport, self._path, self._params)
