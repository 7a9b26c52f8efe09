"""The same reads and writes, as requests to Memspace and to agent-memory-server."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import httpx2

from benchmarks.wrk import CONVERSATIONS, MESSAGES, Load, message, request
from tests.support.space import ok


class Ours:
    """A space of its own on `server`, used with an ordinary key. Unless it folds, a read has 30 messages."""

    def __init__(self, server, conversations=CONVERSATIONS, **settings):
        self.space = server.make_space(**{"summarize": False, "window_size": MESSAGES // 2} | settings)
        self.server, self.key = server, server.make_key(spaces=[self.space.slug])
        self.scopes = [{"flow_id": "flow-1", "thread_id": f"hot-{n}"} for n in range(conversations)]

    def fill(self, messages=MESSAGES):
        batch = json.dumps({"messages": [message(n) for n in range(min(messages, 1000))]})

        def fill_one(scope):
            for _ in range(max(messages // 1000, 1)):
                ok(self.space.at(**scope).post("/messages", content=batch))

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(fill_one, self.scopes))
        return self

    def reads(self):
        assert len(self.space.at(**self.scopes[0]).context()["messages"]) == MESSAGES
        return Load(self.server.url, [self._read(scope) for scope in self.scopes])

    def appends(self):
        return Load(self.server.url, [self._append(scope, n) for n in range(10) for scope in self.scopes])

    def mixed(self):
        """As an agent does it: every read finds a conversation that has changed since the last."""
        half = len(self.scopes) // 2
        later = self.scopes[half:] + self.scopes[:half]
        pairs = list(zip(self.scopes, later, strict=True))
        calls = [(self._append(first, n), self._read(second)) for n in range(10) for first, second in pairs]
        return Load(self.server.url, [call for pair in calls for call in pair])

    def _read(self, scope):
        return request("GET", f"{self.space.url}/context", scope, key=self.key)

    def _append(self, scope, position):
        return request(
            "POST", f"{self.space.url}/messages", scope, {"messages": [message(position)]}, self.key
        )


class Peer:
    """It has no append: a write is one PUT of the whole list, here without the GET that its client makes."""

    def __init__(self, url):
        self.url = url
        self.paths = [f"{url}/v1/working-memory/benchmark-{n}" for n in range(CONVERSATIONS)]
        with httpx2.Client(trust_env=False, timeout=60) as client:
            for path in self.paths:
                ok(client.put(path, json=self._body()))
            assert len(ok(client.get(self.paths[0]))["messages"]) == MESSAGES

    def reads(self):
        return Load(self.url, [request("GET", path) for path in self.paths])

    def appends(self):
        return Load(self.url, [request("PUT", path, body=self._body()) for path in self.paths])

    def mixed(self):
        pairs = zip(self.appends().requests, self.reads().requests[::-1], strict=True)
        return Load(self.url, [call for pair in pairs for call in pair])

    def _body(self):
        now = datetime.now(UTC).isoformat()
        return {"messages": [message(n) | {"id": f"m{n}", "created_at": now} for n in range(MESSAGES)]}
