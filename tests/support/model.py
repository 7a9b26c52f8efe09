"""A loopback stand-in for an OpenAI-compatible model server."""

import json
import re
import threading
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.space import ok, unique

USAGE = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}


@dataclass
class Request:
    method: str
    path: str  # below the base URL, such as /chat/completions
    headers: dict  # names in lower case
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def text(self):
        """The content of all of its messages."""
        return "\n".join(str(message.get("content")) for message in self.json["messages"])


@dataclass
class Raw:
    """An answer as it goes on the wire. A body that is an iterable of bytes is sent piece by piece.

    If that iterable raises ConnectionError, the connection drops in mid-answer.
    """

    body: bytes | str | dict | Iterable = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    content_type: str = "application/json"


def completion(content, finish_reason="stop", **message):
    choice = {"index": 0, "finish_reason": finish_reason}
    choice["message"] = {"role": "assistant", "content": content} | message
    return Raw(_envelope("chat.completion", choice) | {"usage": USAGE})


def chunk(finish_reason=None, **delta):
    return _envelope("chat.completion.chunk", {"index": 0, "delta": delta, "finish_reason": finish_reason})


def stream(events):
    """Server-sent events from an iterable of chunks, which may be a generator that waits or breaks off."""

    def pieces():
        for event in events:
            yield f"data: {json.dumps(event)}\n\n".encode()
        yield b"data: [DONE]\n\n"

    return Raw(pieces(), content_type="text/event-stream")


def failure(status, message="The stand-in was told to fail.", **headers):
    return Raw({"error": {"message": message, "type": "stand_in"}}, status, headers)


def _envelope(kind, choice):
    return {"id": "chatcmpl-1", "object": kind, "created": 1, "model": "stand-in", "choices": [choice]}


class Model:
    """One test's endpoint. It gives the answers queued by `script`, and then `answer` each time.

    An answer is text (streamed if the request asks), a status, a `Raw`, or a function from request to answer.
    """

    def __init__(self, base_url):
        self.base_url = base_url
        self.requests = []
        self.answer = "The user asked where some parcels are, and the assistant named each one's depot."
        self.models = ["stand-in"]
        self._script = deque()
        self._released = threading.Event()

    def script(self, *answers):
        self._script.extend(answers)

    def hang(self, then=503):
        """An answer that is held back until `release`, or the end of the test."""

        def held(request):
            self._released.wait()
            return then

        return held

    def release(self):
        self._released.set()

    def register(self, server, **fields):
        """Add it to a server as a provider, and return that one's slug."""
        provider = {"slug": unique("model"), "base_url": self.base_url, "api_key": "sk-stand-in"}
        provider |= {"default_model": "stand-in", "is_default": False}
        return ok(server.admin.post("/providers", json=provider | fields))["slug"]

    def respond(self, request):
        self.requests.append(request)
        if request.path == "/models" and isinstance(self.models, list):
            listed = [{"id": name, "object": "model", "created": 1, "owned_by": "us"} for name in self.models]
            return Raw({"object": "list", "data": listed})
        answer = self.models if request.path == "/models" else self._next_answer()
        while callable(answer):
            answer = answer(request)
        if isinstance(answer, int):
            return failure(answer)
        if isinstance(answer, str) and request.json.get("stream"):
            words = [chunk(content=word) for word in re.findall(r"\s*\S+|\s+", answer)]
            return stream([chunk(role="assistant"), *words, chunk("stop")])
        return completion(answer) if isinstance(answer, str) else answer

    def _next_answer(self):
        try:
            return self._script.popleft()
        except IndexError:
            return self.answer


class ModelServer(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.endpoints = {}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *error):
        for model in self.endpoints.values():
            model.release()
        self.shutdown()
        self.server_close()

    def new_model(self):
        name = unique("model")
        self.endpoints[name] = Model(f"http://127.0.0.1:{self.server_port}/{name}/v1")
        return self.endpoints[name]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        _, name, _, path = self.path.split("/", 3)
        body = self.rfile.read(length := int(self.headers.get("Content-Length", 0)))
        if len(body) < length:
            raise ConnectionError("The caller died in mid-request.")
        headers = {header.lower(): value for header, value in self.headers.items()}
        self._send(self.server.endpoints[name].respond(Request(self.command, f"/{path}", headers, body)))

    do_GET = do_POST

    def _send(self, raw):
        body = json.dumps(raw.body) if isinstance(raw.body, dict) else raw.body
        body = body.encode() if isinstance(body, str) else body
        whole = isinstance(body, bytes)
        framing = {"Content-Length": len(body)} if whole else {"Transfer-Encoding": "chunked"}
        self.send_response(raw.status)
        for name, value in ({"Content-Type": raw.content_type} | framing | raw.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        if whole:
            self.wfile.write(body)
            return
        for piece in filter(None, body):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *arguments):
        pass
