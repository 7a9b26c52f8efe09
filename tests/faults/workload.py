"""Writers and readers that record what they see. Each request goes to any of the web servers."""

import itertools
import math
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import httpx2

from tests.faults import checker
from tests.faults.cluster import allowance, list_marks
from tests.faults.history import MARK, Conversation, History, Read, Refusal, Write
from tests.support.dialects import DIALECTS, WORDS
from tests.support.space import unique
from tests.support.waiting import eventually

PATIENCE = 180  # for one write, over all its attempts
SETTLING = 90
SHARED_WRITERS = 3
READERS = 2
KINDS = {"append": 74, "pop": 9, "redact": 7, "state": 8, "delete": 2}
ROUTES = {"context": "/context", "log": "/messages", "state": "/conversation"}


class Workload:
    def __init__(self, webs, stores, model, seed, pause=0.1):
        self.webs, self.model, self.seed, self.pause = webs, model, seed, pause
        self.history = History()
        self.acknowledged = 0
        model.answer = list_marks
        settings = {"window_size": checker.WINDOW, "provider": model.register(webs[0])}
        self.spaces = {store: webs[0].make_space(store=store, **settings) for store in stores}
        self._marks, self._stop, self._in_use = itertools.count(), threading.Event(), {}
        self._redis_is_whole = threading.Lock()

    @contextmanager
    def running(self):
        """Leaving the block lets each write in flight be acknowledged."""
        jobs = [(self._own, store) for store in self.spaces for _ in range(2 if store == "both" else 1)]
        shared = [self._open(store, store, shared=True) for store in self.spaces if store != "redis"]
        jobs += [(self._share, each) for each in shared for _ in range(SHARED_WRITERS)]
        jobs += [(self._watch,)] * READERS
        with ThreadPoolExecutor(len(jobs)) as pool:
            futures = [
                pool.submit(job, random.Random(f"{self.seed}-{number}"), *arguments)
                for number, (job, *arguments) in enumerate(jobs)
            ]
            try:
                yield self
            finally:
                self._stop.set()
        for future in futures:
            future.result()

    @contextmanager
    def losing_redis(self):
        """The `redis` store promises nothing from here on of what it holds now."""
        with self._redis_is_whole:
            for conversation in self.history.conversations:
                if conversation.store == "redis":
                    conversation.lost_at = min(conversation.lost_at, time.monotonic())
            yield

    def settle(self):
        """Waits for the folds without asking for any, and then reads everything once more."""
        began, chance = time.monotonic(), random.Random(self.seed)
        for each in self._kept():
            while not self._is_folded(chance, each) and time.monotonic() - began < allowance(SETTLING):
                time.sleep(0.3)
        self.history.seconds_to_settle = time.monotonic() - began
        self.read_back()
        for each in self._kept():
            each.final_context = [read for read in each.reads if read.kind == "context"][-1].body

    def read_back(self):
        chance = random.Random(self.seed)
        for each, kind in itertools.product(self._kept(), ROUTES):
            eventually(partial(self.read, chance, each, kind, whole=kind == "log"))

    def _kept(self):
        return [each for each in self.history.conversations if each.lost_at == math.inf]

    def _is_folded(self, chance, conversation):
        loaded = self.read(chance, conversation, "state")
        if not loaded or (loaded.body and loaded.body["fold_pending"]):
            return False
        context = self.read(chance, conversation, "context")
        return context and not (context.body["summary"] or {}).get("provisional")

    def _open(self, store, place, shared=False):
        conversation = self._in_use[place] = Conversation(store, unique(), shared)
        self.history.conversations.append(conversation)
        return conversation

    def _own(self, chance, store):
        while not self._stop.is_set():
            with self._redis_is_whole if store == "redis" else threading.Lock():
                conversation = self._open(store, threading.get_ident())
            dialect = DIALECTS[chance.choice(["chat", "responses", "anthropic"])]
            version = checker.Version([], None)
            while len(conversation.writes) < 150 and conversation.lost_at == math.inf and self._rest(chance):
                write = self._next_write(chance, dialect, version)
                if not self.write(chance, conversation, write):
                    break
                version = checker.applied(write, version)
                self.read(chance, conversation, "context")

    def _next_write(self, chance, dialect, version):
        kind = chance.choices(list(KINDS), list(KINDS.values()))[0]
        inputs = [seq for seq, message in enumerate(version.log, 1) if _is_plain_input(message)]
        state = {chance.choice("abc"): next(self._marks)}
        if kind == "redact" and inputs:
            return Write(kind, time.monotonic(), seq=chance.choice(inputs))
        if kind in ("pop", "delete", "state") and version.log:
            return Write(kind, time.monotonic(), state=state if kind == "state" else {})
        return Write("append", time.monotonic(), self._turn(chance, dialect), chance.choice([{}, state]))

    def _share(self, chance, conversation):
        dialect, name = DIALECTS["adk" if conversation.store == "postgres" else "chat"], unique()
        while self._rest(chance, 3):
            write = Write("append", time.monotonic(), self._turn(chance, dialect), {name: next(self._marks)})
            self.write(chance, conversation, write)

    def _watch(self, chance):
        while self._rest(chance, 0.5):
            kind = chance.choice(["context"] * 4 + ["log", "state"])
            self.read(chance, chance.choice(list(self._in_use.values())), kind)

    def _rest(self, chance, factor=1):
        return not self._stop.wait(chance.uniform(0, 2 * self.pause * factor))

    def _turn(self, chance, dialect):
        def text():
            return f"The {' '.join(chance.choices(WORDS, k=12))} is K{next(self._marks):06}Z today."

        messages = dialect.user(text())
        if chance.random() < 0.3:
            messages += dialect.call("c1", "c2")
            messages += dialect.answer("c1", "c2", text="found")
        return messages + dialect.say(text())

    def write(self, chance, conversation, write):
        """Repeats it under one key until it is acknowledged."""
        method, path, body = {
            "append": ("POST", "/messages", {"messages": write.messages, "state": write.state}),
            "state": ("PATCH", "/conversation/state", write.state),
            "pop": ("DELETE", "/messages/last", None),
            "redact": ("DELETE", f"/messages/{write.seq}", None),
            "delete": ("DELETE", "/conversation", None),
        }[write.kind]
        conversation.writes.append(write)
        options = {"json": body, "headers": {"Idempotency-Key": unique()}}
        while time.monotonic() - write.began < PATIENCE:
            write.attempts += 1
            response = self._send(chance, conversation, method, path, **options)
            if response is not None and response.status_code < 500:
                if response.is_success:
                    write.acknowledged, write.answer = time.monotonic(), response.json()
                    self.acknowledged += 1
                elif conversation.lost_at == math.inf:
                    self._note(response)
                return response.is_success
            time.sleep(0.2)
        self.history.unanswered.append(f"{method} {path} of {conversation.name}")
        return False

    def read(self, chance, conversation, kind, whole=False):
        began = time.monotonic()
        if whole:
            body = self._space(chance, conversation).log()
        else:
            params = {"order": "desc", "limit": 30} if kind == "log" else {}
            response = self._send(chance, conversation, "GET", ROUTES[kind], params=params)
            if response is None or response.status_code >= 500:
                return None
            if not response.is_success and (kind, response.status_code) != ("state", 404):
                return self._note(response)
            body = response.json() if response.is_success else None
            body = body["data"][::-1] if kind == "log" else body
        conversation.reads.append(read := Read(kind, began, time.monotonic(), body))
        return read

    def _space(self, chance, conversation):
        space = self.spaces[conversation.store].at(thread_id=conversation.name)
        return replace(space, server=chance.choice(self.webs))

    def _send(self, chance, conversation, method, path, **options):
        try:
            response = self._space(chance, conversation).request(method, path, **options)
        except httpx2.TimeoutException:
            self.history.unanswered.append(f"{method} {path} of {conversation.name}")
            return None
        except httpx2.TransportError:
            self.history.broken_connections += 1
            return None
        if response.status_code >= 500:
            self._note(response)
        return response

    def _note(self, response):
        request, retry_after = response.request, response.headers.get("Retry-After")
        self.history.refusals.append(
            Refusal(
                f"{request.method} {request.url}",
                response.status_code,
                retry_after,
                response.text,
                time.monotonic(),
            )
        )


def _is_plain_input(message):
    return message.get("role") == "user" and MARK.search(str(message["content"]))
