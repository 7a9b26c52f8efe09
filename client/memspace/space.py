"""Everything stored under one space."""

from collections.abc import Mapping
from typing import Any

from memspace._wire.handle import Handle, Mode, Pages, ScopeValue, given, listing, operation, scope_of
from memspace._wire.protocol import Steps
from memspace.artifacts import Artifacts
from memspace.conversation import Conversation
from memspace.memory import Bindings, Memory
from memspace.runs import Run
from memspace.types import ConversationInfo, State


class Space(Handle[Mode]):
    def conversation(self, **scope: ScopeValue) -> Conversation[Mode]:
        """Makes no call. The conversation is created by its first write."""
        return Conversation(self._transport, self._path, self._params | scope)

    def conversations(
        self, *, include_state: bool = False, all_partitions: bool = False, **scope: ScopeValue
    ) -> Pages[Mode, ConversationInfo]:
        """Newest first. Any part of the scope filters."""
        options = {"include": "state" if include_state else None, "all_partitions": all_partitions or None}
        return listing(self.conversation(**scope), ConversationInfo, "/conversations", **options)

    @operation
    def shared_state(self, /, **scope: ScopeValue) -> Steps[State]:
        """The `app:` keys of `app_name` and, with a `user_id`, that user's `user:` keys."""
        return (yield from self.conversation(**scope)._call(State, "GET", "/state"))["state"]

    def artifacts(self, **scope: ScopeValue) -> Artifacts[Mode]:
        return self.conversation(**scope).artifacts

    @operation
    def cleanup(
        self,
        /,
        *,
        idle_for: float | None = None,
        dry_run: bool = False,
        all: bool = False,
        all_partitions: bool = False,
        **scope: ScopeValue,
    ) -> Steps[dict[str, Any]]:
        """Erase what matches any part of a scope or a `user_id`, and count it. No filter needs `all`."""
        body = given(scope=scope_of(scope), idle_for=idle_for, dry_run=dry_run, all=all or None)
        return self._call(dict[str, Any], "POST", "/cleanup", body, all_partitions=all_partitions or None)

    def memory(self, memory_id: str) -> Memory[Mode]:
        """Long-term memory. `run.memory()` gives the kind that goes when a run finishes."""
        return Memory(self, memory_id, "long_term", None)

    @property
    def bindings(self) -> Bindings[Mode]:
        return Bindings(self._transport, f"{self._path}/bindings", self._params)

    def run(self, context: Mapping[str, Any] | None = None) -> Run[Mode]:
        return Run(self, None, context)

    def run_by_id(self, id: str) -> Run[Mode]:
        return Run(self, id)
