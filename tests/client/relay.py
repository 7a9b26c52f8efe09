"""Stands between a client and the real server, and fails in the ways that networks and gateways do."""

import http.client
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

LOSE_ANSWER, CUT_ANSWER = "lose the answer", "cut the answer short"


class Relay(ThreadingHTTPServer):
    """`script` holds what happens to the next requests: a fault, or (status, headers) to answer with."""

    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), Handler)
        self.upstream, self.script, self.requests = urlsplit(upstream).netloc, [], []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *details):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(self.headers)
        step = self.server.script.pop(0) if self.server.script else None
        if isinstance(step, tuple):
            return self.answer(*step, b"<html>A gateway's own page</html>")
        upstream = http.client.HTTPConnection(self.server.upstream)
        upstream.request(self.command, self.path, body, dict(self.headers))
        answer = upstream.getresponse()
        content = answer.read()
        upstream.close()
        if step != LOSE_ANSWER:
            self.answer(answer.status, dict(answer.getheaders()), content, cut=step == CUT_ANSWER)

    def answer(self, status, headers, content, cut=False):
        self.send_response_only(status)
        for name, value in headers.items():
            if name.lower() not in ("content-length", "transfer-encoding"):
                self.send_header(name, value)
        self.send_header("Content-Length", len(content))
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if cut else content)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = relay
