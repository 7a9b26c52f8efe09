"""Load from wrk: 16 connections, and the median of alternating rounds."""

import json
import random
import subprocess
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import urlencode, urlsplit

CONNECTIONS, CONVERSATIONS, MESSAGES, MESSAGE_BYTES = 16, 200, 30, 400
SENTENCE = "the parcel left our depot on Monday and should reach you within three working days"


@dataclass
class Figures:
    rate: float
    p50_ms: float
    p99_ms: float
    best: float = 0  # the rate of the fastest round


@dataclass
class Row:
    measure: str
    peer: str
    ours: Figures
    theirs: Figures
    goal: float | None

    @property
    def ratio(self):
        return self.ours.rate / self.theirs.rate


@dataclass
class Load:
    url: str
    requests: list[bytes]

    def run(self, seconds):
        with tempfile.NamedTemporaryFile() as file:
            file.write(b"".join(b"%d\n%s" % (len(request), request) for request in self.requests))
            file.flush()
            options = ["-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--timeout=10s"]
            command = ["wrk", *options, "-s", Path(__file__).with_name("load.lua"), self.url, "--", file.name]
            output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        figures = json.loads(output.splitlines()[-1])
        assert not figures.pop("errors"), f"Some requests to {self.url} failed:\n{output}"
        return Figures(**figures)


def text():
    return " ".join(random.choices(SENTENCE.split(), k=MESSAGE_BYTES // 3))[:MESSAGE_BYTES]


def message(position):
    return {"role": "assistant" if position % 2 else "user", "content": text()}


def request(method, url, query=None, body=None, key=None):
    content, address = json.dumps(body).encode() if body else b"", urlsplit(url)
    lines = [f"{method} {address.path}{'?' + urlencode(query) if query else ''} HTTP/1.1"]
    lines += [f"Host: {address.netloc}", *[f"Authorization: Bearer {key}"] * bool(key)]
    lines += ["Content-Type: application/json", f"Content-Length: {len(content)}"] * bool(body)
    return "\r\n".join([*lines, "", ""]).encode() + content


def median(rounds):
    ranked = sorted(rounds, key=lambda figures: figures.rate)
    return replace(ranked[len(rounds) // 2], best=ranked[-1].rate)


def alternate(loads, seconds, rounds):
    for load in loads:
        load.run(1)
    results = [[load.run(seconds) for load in loads] for _ in range(rounds)]
    return [median(side) for side in zip(*results, strict=True)]
