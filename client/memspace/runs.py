"""One execution of a workflow, with the memory and model sessions that last as long as it does."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from memspace._wire.handle import Handle, Mode, given, operation, segment
from memspace._wire.protocol import Steps
from memspace.errors import ConfigurationError, MemspaceError
from memspace.memory import Memory, MemoryType
from memspace.types import Begun, RunInfo

if TYPE_CHECKING:
    from memspace._wire.awaiting import Awaiting
    from memspace._wire.blocking import Blocking


class _Made(Struct):
    id: str


class Run(Handle[Mode]):
    """`with` starts it if need be, and finishes it on the way out."""

    def __init__(self, space: Handle[Mode], id: str | None, context: Mapping[str, Any] | None = None) -> None:
        super().__init__(space._transport, space._path, space._params)
        self._id, self._context = id, context

    @property
    def id(self) -> str:
        if self._id is None:
            raise ConfigurationError("This run has not started. Use it in `with`, or call start().")
        return self._id

    @operation
    def start(self) -> Steps[Run[Mode]]:
        if self._id is None:
            self._id = (yield from self._call(_Made, "POST", "/runs", given(context=self._context))).id
        return self

    @operation
    def get(self) -> Steps[RunInfo]:
        return self._call(RunInfo, "GET", self._at(""))

    @operation
    def finish(self) -> Steps[None]:
        return self._do("POST", self._at("/finish"))

    @operation
    def fork(self) -> Steps[Run[Mode]]:
        """A new run whose persistent sessions branch from their last commit."""
        return Run(self, (yield from self._call(_Made, "POST", self._at("/fork"))).id)

    @operation
    def restart(self) -> Steps[Run[Mode]]:
        """Fork, and finish this run."""
        return Run(self, (yield from self._call(_Made, "POST", self._at("/restart"))).id)

    def memory(self, memory_id: str, type: MemoryType = "session") -> Memory[Mode]:
        """`memory_id` may hold names from the run's context, such as `{{run.userId}}`."""
        return Memory(self, memory_id, type, self.id)

    @operation
    def session(
        self, name: str, *, persistent: bool | None = None, invocation: str | None = None
    ) -> Steps[RunSession[Mode]]:
        """Get or make the session. With `invocation` it is local to that subroutine call."""
        body = given(name=name, persistent=persistent, invocation=invocation)
        return self.session_by_id((yield from self._call(_Made, "POST", self._at("/sessions"), body)).id)

    def session_by_id(self, id: str) -> RunSession[Mode]:
        session = RunSession(
            self._transport, self._path + self._at("/sessions") + segment(id, "id"), self._params
        )
        session.id = id
        return session

    def __enter__(self: Run[Blocking]) -> Run[Blocking]:
        return self.start()

    def __exit__(self: Run[Blocking], kind: object, error: BaseException | None, traceback: object) -> None:
        self._transport.drive(self._leave(error))

    async def __aenter__(self: Run[Awaiting]) -> Run[Awaiting]:
        return await self.start()

    async def __aexit__(
        self: Run[Awaiting], kind: object, error: BaseException | None, traceback: object
    ) -> None:
        await self._transport.drive(self._leave(error))

    def _leave(self, error: BaseException | None) -> Steps[None]:
        try:
            yield from Run.finish(self)
        except MemspaceError as failure:
            if error is None:
                raise
            # The block's own error matters more, and an idle run finishes by itself.
            error.add_note(f"The run could not be finished: {failure}")

    def _at(self, path: str) -> str:
        return f"/runs{segment(self.id, 'run id')}{path}"


class RunSession(Handle[Mode]):
    id: str

    @operation
    def begin(
        self, *, provider: str | None = None, access_mode: str | None = None, max_tokens: int | None = None
    ) -> Steps[Begun]:
        body = given(provider=provider, access_mode=access_mode)
        return self._call(Begun, "POST", "/begin", body, max_tokens=max_tokens)

    @operation
    def commit(self, *messages: Any, provider_conversation_id: str | None = None) -> Steps[None]:
        body = given(messages=messages, provider_conversation_id=provider_conversation_id)
        return self._do("POST", "/commit", body)
