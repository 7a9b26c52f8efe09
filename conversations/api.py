"""The conversation endpoints, under `/spaces/{slug}`."""

import re

import msgspec
from django.http import HttpResponse
from django.urls import path
from rest_framework.request import Request

from conversations import correcting, forking, hot, lifecycle, log, reading, state
from conversations.state import Values
from conversations.stores import store_of
from conversations.window import UNLIMITED
from spaces import scopes
from spaces.errors import invalid
from spaces.responses import json_response, page
from spaces.views import SpaceView

LARGEST_SEQ = 2**63 - 1


class CreateBody(msgspec.Struct, forbid_unknown_fields=True):
    state: Values | None = None


class ForkBody(msgspec.Struct, forbid_unknown_fields=True):
    scope: dict[str, str]
    at_seq: int | None = None


class Messages(SpaceView):
    takes = {"GET": ("after", "before", "limit", "order", "cursor")}

    def get(self, request: Request, slug: str) -> HttpResponse:
        call = self.call
        newest_first = call.choice("order", "asc", "desc") == "desc"
        after, before = (
            call.integer("after", 0, 0, LARGEST_SEQ),
            call.integer("before", UNLIMITED, 0, LARGEST_SEQ),
        )
        if newest_first:
            before = call.integer("cursor", before)
        else:
            after = call.integer("cursor", after)
        limit = call.integer("limit", 100, 1, 1000)
        entries, more = log.read(call.ref(), after, before, limit, newest_first=newest_first)
        return json_response(
            page([log.entry_json(entry) for entry in entries], entries[-1].seq if more else None)
        )

    def post(self, request: Request, slug: str) -> HttpResponse:
        return HttpResponse(*hot.append(self.call))


class Context(SpaceView):
    takes = {"GET": hot.CONTEXT_OPTIONS}

    def get(self, request: Request, slug: str) -> HttpResponse:
        return HttpResponse(*hot.context(self.call))


class Summarize(SpaceView):
    takes = {"POST": ("wait",)}

    def post(self, request: Request, slug: str) -> HttpResponse:
        ref, wait = self.call.ref(), self.call.number("wait", 0, 0, hot.LONGEST_WAIT)
        answer = lifecycle.summarize_now(ref, self.call.claim())
        if wait:
            reading.wait_for_folds(ref, wait)
            answer = {"fold_pending": lifecycle.head_json(ref.space, lifecycle.get(ref))["fold_pending"]}
        return json_response(answer)


class LastMessage(SpaceView):
    def delete(self, request: Request, slug: str) -> HttpResponse:
        return json_response(correcting.pop(self.call.ref(), self.call.claim()))


class Message(SpaceView):
    needs = {"DELETE": "delete"}

    def delete(self, request: Request, slug: str, seq: int) -> HttpResponse:
        return json_response(
            correcting.redact(self.call.ref(), seq, self.call.caller.actor, self.call.claim())
        )


class Pin(SpaceView):
    def put(self, request: Request, slug: str, seq: int) -> HttpResponse:
        call = self.call
        return json_response(
            correcting.pin(call.ref(), seq, request.method == "PUT", call.caller.actor, call.claim())
        )

    delete = put


class Conversation(SpaceView):
    needs = {"DELETE": "delete"}

    def get(self, request: Request, slug: str) -> HttpResponse:
        return HttpResponse(*hot.load(self.call))

    def post(self, request: Request, slug: str) -> HttpResponse:
        ref, body = self.call.ref(), self.call.json(CreateBody, envelope=1)
        return json_response(lifecycle.create(ref, body.state or {}, self.call.claim()), 201)

    def delete(self, request: Request, slug: str) -> HttpResponse:
        ref, actor = self.call.ref(), self.call.caller.actor
        return json_response(lifecycle.delete(ref, actor, self.call.claim()))


class State(SpaceView):
    def patch(self, request: Request, slug: str) -> HttpResponse:
        return json_response(
            lifecycle.patch_state(self.call.ref(), self.call.json(Values), self.call.claim())
        )


class SharedState(SpaceView):
    def get(self, request: Request, slug: str) -> HttpResponse:
        call = self.call
        if "app_name" in call.space.scope:
            scopes.required(call.values, "app_name", "Shared state is kept for each app.")
        bags = state.shared_bags(call.partition, call.values, call.user_id)
        return json_response({"state": state.as_raw(store_of(call.space).state(bags))})


class End(SpaceView):
    def post(self, request: Request, slug: str) -> HttpResponse:
        return json_response(lifecycle.end(self.call.ref(), self.call.claim()))


class Fork(SpaceView):
    def post(self, request: Request, slug: str) -> HttpResponse:
        call, body = self.call, self.call.json(ForkBody)
        call.caller.require("read")  # the answer, and the fork, hold the source's content
        source = call.ref()
        changed = scopes.narrow(call.space, scopes.normalized(body.scope.items()), call.caller)
        target = scopes.ref_of(call.space, call.values | changed)
        if target.partition != source.partition:
            raise invalid("A fork stays in its source's partition.", call.space.partition_key)
        return json_response(forking.fork(source, target, body.at_seq, call.claim()), 201)


class Conversations(SpaceView):
    takes = {"GET": ("limit", "cursor", "after", "include", "all_partitions")}

    def get(self, request: Request, slug: str) -> HttpResponse:
        call, store = self.call, store_of(self.call.space)
        limit, with_state = call.integer("limit", 100, 1, 1000), call.choice("include", "", "state")
        cursor = call.query.get("cursor", call.query.get("after"))
        if cursor is not None and not re.fullmatch(r"[0-7][0-9a-f]{15}", cursor):
            raise invalid("cursor must be the next_cursor of the page before.", "cursor")
        heads = store.heads(call.filters(), limit + 1, int(cursor, 16) if cursor else None)
        data = [
            lifecycle.head_json(call.space, head, state.load(store, head) if with_state else None)
            for head in heads[:limit]
        ]
        return json_response(page(data, heads[limit - 1].public_id if len(heads) > limit else None))


urlpatterns = [
    path("messages", Messages.as_view()),
    path("messages/last", LastMessage.as_view()),
    path("messages/<int:seq>", Message.as_view()),
    path("messages/<int:seq>/pin", Pin.as_view()),
    path("context", Context.as_view()),
    path("summarize", Summarize.as_view()),
    path("conversation", Conversation.as_view()),
    path("conversation/state", State.as_view()),
    path("conversation/end", End.as_view()),
    path("conversation/fork", Fork.as_view()),
    path("conversations", Conversations.as_view()),
    path("state", SharedState.as_view()),
]
