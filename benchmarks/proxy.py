"""What the proxy adds to the first token, and how context reads fare beside many slow streams.

Run it as `python -m benchmarks.proxy`. The model is a stand-in on loopback that answers at once.
"""

import argparse
import http.client
import json
import socket
import statistics
import threading
import time
from contextlib import ExitStack
from urllib.parse import urlencode, urlsplit

from rich.console import Console
from rich.table import Table

from tests.support.model import ModelServer, chunk, stream
from tests.support.server import Server
from tests.support.services import Postgres, Redis
from tests.support.space import assistant, user
from tests.support.waiting import eventually

REPLY = "The parcel left the depot this morning and should arrive by Thursday."
OPEN_STREAMS = 200


class Caller:
    """One kept-alive connection. An SDK would add the same time with the proxy and without."""

    def __init__(self, url, key="none", scope=None):
        parts = urlsplit(url)
        self.connection = http.client.HTTPConnection(parts.netloc)
        self.connection.connect()
        self.connection.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.path, self.headers = f"{parts.path}?{urlencode(scope or {})}", {"Authorization": f"Bearer {key}"}

    def send(self, body=None):
        self.connection.request("POST" if body else "GET", self.path.rstrip("?"), body, self.headers)
        response = self.connection.getresponse()
        assert response.status == 200, response.read()
        return response

    def first_token(self, messages):
        body = json.dumps({"model": "stand-in", "stream": True, "messages": messages}).encode()
        began = time.perf_counter()
        response = self.send(body)
        while b'"content"' not in response.readline():
            pass
        seconds = time.perf_counter() - began
        assert response.read().endswith(b"[DONE]\n\n")
        return seconds

    def read(self):
        began = time.perf_counter()
        self.send().read()
        return time.perf_counter() - began


def through(space):
    return Caller(f"{space.url}/openai/chat/completions", space.key, space.scope)


def question(number):
    return user(f"Could you tell me where parcel {number} is now, and when it will reach me?")


def history_of(turns):
    return [message for number in range(turns) for message in (question(number), assistant(REPLY))]


def first_tokens(space, model, stored_turns, resend, calls):
    """The differences between pairs of calls, one straight to the model and one through the proxy."""
    history = history_of(stored_turns)
    for start in range(0, len(history), 1000):
        space.append(*history[start : start + 1000])
    space.context(wait=60)
    direct, proxied, added = Caller(f"{model.base_url}/chat/completions"), through(space), []
    for number in range(stored_turns, stored_turns + calls + 10):
        history.append(question(number))
        seconds = proxied.first_token(history if resend else history[-1:])
        added.append(seconds - direct.first_token(history[-1:]))
        history.append(assistant(REPLY))
        model.requests.clear()
    assert space.context()["last_seq"] == len(history)
    return added[10:]


def reads_beside_streams(space, model, reads):
    """Each stream brings ten tokens a second."""
    stop = threading.Event()

    def tokens():
        while not stop.wait(0.1):
            yield chunk(content=" word")
        yield chunk("stop")

    def listen(number):
        body = json.dumps({"stream": True, "messages": [question(number)]}).encode()
        through(space.at(thread_id=f"slow-{number}")).send(body).read()

    space.append(*history_of(10))
    model.answer = lambda request: stream(tokens())
    listeners = [threading.Thread(target=listen, args=[number]) for number in range(OPEN_STREAMS)]
    for listener in listeners:
        listener.start()
    eventually(lambda: len(model.requests) == OPEN_STREAMS)
    reader, seconds = Caller(f"{space.url}/context", space.key, space.scope), []
    for _ in range(reads):
        seconds.append(reader.read())
        time.sleep(0.01)
    stop.set()
    for listener in listeners:
        listener.join()
    assert space.at(thread_id="slow-0").context()["last_seq"] == 2
    return seconds


def measure(server, models, calls):
    def fresh():
        model = models.new_model()
        model.answer = REPLY
        return server.make_space(provider=model.register(server, input_tokens=100_000)), model

    for turns, resend in [(10, False), (5000, False), (10, True), (1000, True)]:
        name = (
            f"Added to the first token: {turns:,} turns stored, {'all resent' if resend else 'none resent'}"
        )
        yield name, first_tokens(*fresh(), turns, resend, calls)
    yield f"A context read beside {OPEN_STREAMS} slow streams", reads_beside_streams(*fresh(), calls * 2)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=200)
    calls = parser.parse_args().calls
    table = Table("Set-up", "Milliseconds", "Median", "95%", "Worst")
    with ExitStack() as stack:
        models, postgres, redis = map(stack.enter_context, (ModelServer(), Postgres(durable=True), Redis()))
        for name, urls in [("Embedded", ()), ("Production", (postgres.new_database(), redis.new_database()))]:
            with Server(*urls) as server:
                for what, seconds in measure(server, models, calls):
                    figures = (
                        statistics.median(seconds),
                        statistics.quantiles(seconds, n=20)[-1],
                        max(seconds),
                    )
                    table.add_row(name, what, *(f"{1000 * figure:.1f}" for figure in figures))
    Console(width=120).print(table)


if __name__ == "__main__":
    main()
