"""The endpoints for runs, key-value memory and chat bindings, under `/spaces/{slug}`."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from django.http import HttpResponse
from django.urls import path
from rest_framework.request import Request

from conversations import incoming
from conversations.state import Values
from spaces import payloads, receipts, scopes
from spaces.errors import ApiError, invalid
from spaces.responses import json_response
from spaces.views import SpaceView
from workflows import bindings, memory, runs, sessions
from workflows.places import Place

Minutes = Annotated[float, msgspec.Meta(gt=0, le=bindings.MOST_MINUTES)]
Seconds = Annotated[float, msgspec.Meta(gt=0, le=bindings.MOST_MINUTES * 60)]
Identifier = Annotated[str, msgspec.Meta(max_length=4096)]
MEMORY_ADDRESS = ("memory_id", "key", "type", "run_id")


class Body(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    user_id: str | None = None


class BindingBody(Body):
    chat_id: Identifier | int
    duration_minutes: Minutes | None = None


class MemoryBody(Body):
    memory_id: str
    key: str
    value: msgspec.Raw
    type: Literal["session", "long_term"] | None = None
    run_id: str | None = None
    ttl_seconds: Seconds | None = None
    merge: bool | None = None


class RunBody(Body):
    context: Values | None = None


class SessionBody(Body):
    name: str
    persistent: bool | None = None
    invocation: str | int | None = None


class BeginBody(Body):
    provider: Identifier | None = None
    access_mode: Identifier | None = None


class CommitBody(Body):
    messages: list[msgspec.Raw] = []
    provider_conversation_id: Identifier | None = None


B = TypeVar("B", bound=Body)


class WorkflowView(SpaceView):
    @property
    def place(self) -> Place:
        return Place(self.call.space, self.call.partition, self.call.user_id)

    def body(self, kind: type[B], envelope: int = 0) -> B:
        """A `user_id` in the body counts as one in the query."""
        body = self.call.json(kind, envelope=envelope)
        if body.user_id is not None:
            given = scopes.narrow(self.call.space, {"user_id": body.user_id}, self.call.caller)["user_id"]
            if self.call.values.setdefault("user_id", given) != given:
                raise invalid("The query and the body give different values for 'user_id'.", "user_id")
        return body

    def once(self, write: Callable[[], Any], status: int = 200) -> HttpResponse:
        return json_response(receipts.once(self.call.claim(), write), status)


class Binding(WorkflowView):
    takes = {"GET": ("duration_minutes",)}

    def get(self, request: Request, slug: str, session_id: str) -> HttpResponse:
        minutes = self.call.number("duration_minutes", None, 0, bindings.MOST_MINUTES)
        if minutes == 0:
            raise invalid("duration_minutes must be above 0.", "duration_minutes")
        return json_response(bindings.retrieve(self.place, session_id, minutes))

    def put(self, request: Request, slug: str, session_id: str) -> HttpResponse:
        body = self.body(BindingBody)
        if body.chat_id == "":
            raise invalid("chat_id is empty. Give it a value.", "chat_id")
        minutes = body.duration_minutes or bindings.DEFAULT_MINUTES
        # The answer follows from the request, so the receipt need not keep the chat's id.
        receipts.once(
            self.call.claim(), lambda: bindings.store(self.place, session_id, body.chat_id, minutes)
        )
        return json_response({"operation": "stored", "chat_id": body.chat_id})

    def delete(self, request: Request, slug: str, session_id: str) -> HttpResponse:
        return self.once(lambda: bindings.delete(self.place, session_id))


class Memory(WorkflowView):
    takes = {
        "GET": (*MEMORY_ADDRESS, "limit", "cursor", "default_value"),
        "PUT": ("run_id",),
        "DELETE": MEMORY_ADDRESS,
    }

    def get(self, request: Request, slug: str) -> HttpResponse:
        call, default = self.call, self._default()
        limit, cursor = call.integer("limit", 10, 1, 100), call.integer("cursor", 0, 0, 2**63 - 1)
        found, key = self._located(), call.query.get("key", memory.EVERY_KEY)
        output: Any
        if key == memory.EVERY_KEY:
            output, last = memory.listing(found, limit, cursor)
            exists, paging = bool(output), {"has_more": bool(last), "next_cursor": last and str(last)}
        else:
            output = memory.get(found, key)
            exists, paging = output is not None, {}
        if not exists and default is not None:
            return json_response({"status": "default", "output": default, **paging})
        return json_response({"status": "found" if exists else "not_found", "output": output, **paging})

    def put(self, request: Request, slug: str) -> HttpResponse:
        body = self.body(MemoryBody, envelope=1)
        run_id = self.call.query.get("run_id") if body.run_id is None else body.run_id
        address = memory.Address(body.memory_id, body.type or memory.SESSION, run_id)
        return self.once(
            lambda: memory.put(self.place, address, body.key, body.value, body.ttl_seconds, bool(body.merge))
        )

    def delete(self, request: Request, slug: str) -> HttpResponse:
        return self.once(lambda: memory.delete(self._located(), self.call.query.get("key", memory.EVERY_KEY)))

    def _located(self) -> memory.Memory:
        query, tier = self.call.query, self.call.choice("type", memory.SESSION, memory.LONG_TERM)
        memory_id = scopes.required(query, "memory_id", "It names the memory.")
        return memory.locate(self.place, memory.Address(memory_id, tier, query.get("run_id")))

    def _default(self) -> msgspec.Raw | None:
        if (text := self.call.query.get("default_value")) is None:
            return None
        try:
            return payloads.decode(text, msgspec.Raw)
        except ApiError as error:
            message = f"default_value must be JSON, so text needs its quotes. {error.message}"
            raise invalid(message, "default_value") from None


class Runs(WorkflowView):
    def post(self, request: Request, slug: str) -> HttpResponse:
        context = self.body(RunBody, envelope=1).context or {}
        return self.once(lambda: runs.as_json(self.call.space, runs.start(self.place, context)), 201)


class Run(WorkflowView):
    def get(self, request: Request, slug: str, run_id: str) -> HttpResponse:
        run = runs.get(self.place, run_id)
        return json_response(runs.as_json(self.call.space, run) | {"context": msgspec.Raw(run.context)})


class Finish(WorkflowView):
    def post(self, request: Request, slug: str, run_id: str) -> HttpResponse:
        self.body(Body)
        return self.once(lambda: runs.as_json(self.call.space, runs.finish(self.place, run_id)))


class Fork(WorkflowView):
    restart = False

    def post(self, request: Request, slug: str, run_id: str) -> HttpResponse:
        self.body(Body)
        return self.once(
            lambda: runs.as_json(self.call.space, runs.fork(self.place, run_id, restart=self.restart)), 201
        )


class Sessions(WorkflowView):
    def post(self, request: Request, slug: str, run_id: str) -> HttpResponse:
        body = self.body(SessionBody)
        invocation = "" if body.invocation is None else scopes.check_value("invocation", str(body.invocation))
        return self.once(lambda: sessions.pick(self.place, run_id, body.name, body.persistent, invocation))


class Begin(WorkflowView):
    takes = {"POST": ("max_tokens",)}

    def post(self, request: Request, slug: str, run_id: str, session_id: str) -> HttpResponse:
        call, body = self.call, self.body(BeginBody)
        call.caller.require("read")  # the answer holds the session's messages
        given = {"provider": body.provider, "access_mode": body.access_mode}
        terms, cap = (
            {name: value for name, value in given.items() if value},
            call.integer("max_tokens", None, 1),
        )
        return json_response(sessions.begin(self.place, run_id, session_id, terms, cap, call.claim()))


class Commit(WorkflowView):
    def post(self, request: Request, slug: str, run_id: str, session_id: str) -> HttpResponse:
        body = self.body(CommitBody, envelope=2)
        batch, claim = incoming.prepare(body.messages), self.call.claim()
        return json_response(
            sessions.commit(self.place, run_id, session_id, batch, body.provider_conversation_id, claim)
        )


urlpatterns = [
    path("bindings/<path:session_id>", Binding.as_view()),
    path("memory", Memory.as_view()),
    path("runs", Runs.as_view()),
    path("runs/<run_id>", Run.as_view()),
    path("runs/<run_id>/finish", Finish.as_view()),
    path("runs/<run_id>/fork", Fork.as_view()),
    path("runs/<run_id>/restart", Fork.as_view(restart=True)),
    path("runs/<run_id>/sessions", Sessions.as_view()),
    path("runs/<run_id>/sessions/<session_id>/begin", Begin.as_view()),
    path("runs/<run_id>/sessions/<session_id>/commit", Commit.as_view()),
]
