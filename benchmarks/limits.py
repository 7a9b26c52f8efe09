"""Awkward input at a tenth of a limit and at the limit: the server's processor time and peak memory.

Run it as `python -m benchmarks.limits [WORD]`, on Linux. A ratio near 10 means that the cost is linear. A
message is appended, read, searched and folded. Each of the server's processes is held to 2 GB.
"""

import os
import re
import resource
import sys
from pathlib import Path

from rich.console import Console
from rich.table import Table

from tests.support.model import ModelServer
from tests.support.server import Server
from tests.support.space import ok, turns, unique

MESSAGE, REQUEST = 8 * 2**20 - 200, 32 * 2**20 - 200
MEMORY_CAP = 2 * 2**30


def filled(frame, piece):
    """Makes `frame` with its … filled to a size. A piece that holds %d is numbered."""

    def make(size):
        if "%" not in piece:
            return frame.replace("…", piece * (size // len(piece.encode())))
        return frame.replace("…", "".join(piece % number for number in range(size // len(piece % 0))))

    return make


TEXT, CHAT = '{"role":"user","content":"…"}', "/openai/chat/completions"
MESSAGES = {
    "prose": filled(TEXT, "The parcel left the depot this morning. "),
    "one letter": filled(TEXT, "a"),
    "spaces": filled(TEXT, " "),
    "digits": filled(TEXT, "7"),
    "brackets": filled(TEXT, "[{"),
    "brackets in a result": filled('{"role":"tool","content":"…"}', "["),
    "backslashes": filled(TEXT, "\\\\"),
    "quotes": filled(TEXT, '\\"'),
    "line breaks": filled(TEXT, "\\n"),
    "half emoji": filled(TEXT, "\\ud83d"),
    "Chinese": filled(TEXT, "記憶"),
    "dots and at signs": filled(TEXT, "a.@-"),
    "distinct ids": filled(TEXT, "id A%07d. "),
    "tiny parts": filled('{"role":"user","content":[…{}]}', "{},"),
    "tiny lists": filled('{"role":"user","x":[…[]]}', "[],"),
    "tiny calls": filled('{"role":"assistant","tool_calls":[…{}]}', '{"id":"%07d"},'),
    "one number": filled('{"role":"user","x":…}', "7"),
}
REQUESTS = {
    "empty messages": ("/messages", filled('{"messages":[…{}]}', "{},")),
    "open brackets": ("/messages", filled("…", "[")),
    "quoted brackets": ("/messages", filled('{"messages":[…""]}', '"[",[],')),
    "state keys": ("/conversation", filled('{"state":{…"":0}}', '"%08d":0,')),
    "run context keys": ("/runs", filled('{"context":{…"":0}}', '"%08d":0,')),
    "scope names": ("/cleanup", filled('{"scope":{…"":""}}', '"%08d":"",')),
    "proxied history": (
        CHAT,
        filled('{"messages":[…{"role":"user"}]}', '{"role":"user"},{"role":"assistant"},'),
    ),
    "proxied system messages": (CHAT, filled('{"messages":[{"role":"user"}…]}', ',{"role":"system"}')),
}


class Meter:
    def __init__(self, server):
        self.folders = [Path(f"/proc/{pid}") for pid in self._family(server.process.pid)]
        for folder in self.folders:
            resource.prlimit(int(folder.name), resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))

    def _family(self, pid):
        yield pid
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            yield from self._family(child)

    def seconds(self):
        fields = [(folder / "stat").read_text().rpartition(")")[2].split() for folder in self.folders]
        return sum(int(each[11]) + int(each[12]) for each in fields) / os.sysconf("SC_CLK_TCK")

    def peak_megabytes(self):
        peaks = [re.search(r"VmHWM:\s*(\d+)", (folder / "status").read_text()) for folder in self.folders]
        return max(int(peak[1]) for peak in peaks) // 1024


def live_through(space, message):
    response = space.post("/messages", content=f'{{"messages":[{message}]}}')
    if response.is_success:
        space.context()
        space.append(*turns(2))
        ok(space.get("/search", params={"q": "parcel depot"}))
        ok(space.post("/summarize", params={"wait": 60}))
        assert not space.context(wait=60)["fold_pending"]
    return response


def measure(model, send, limit):
    with Server(workers=1) as server:
        space = server.make_space()
        live_through(space, MESSAGES["prose"](1000))
        if model:
            space.configure(provider=model.register(server))
        meter, seconds = Meter(server), []
        for size in (limit // 10, limit):
            began = meter.seconds()
            status = send(space.at(thread_id=unique()), size).status_code
            seconds.append(meter.seconds() - began)
        ratio = seconds[1] / max(seconds[0], 0.01)
        return (
            str(status),
            f"{seconds[0]:.2f}",
            f"{seconds[1]:.2f}",
            f"{ratio:.0f}",
            str(meter.peak_megabytes()),
        )


def cases(models):
    for name, make in MESSAGES.items():
        yield (
            f"Message: {name}",
            None,
            lambda space, size, make=make: live_through(space, make(size)),
            MESSAGE,
        )
    for name, (path, make) in REQUESTS.items():
        send = lambda space, size, path=path, make=make: space.post(path, content=make(size))  # noqa: E731
        yield f"Request: {name}", models.new_model(), send, REQUEST


def main():
    table = Table("Input", "Status", "Seconds at a tenth", "At the limit", "Ratio", "Peak MB")
    with ModelServer() as models:
        for name, *case in cases(models):
            if re.search("|".join(sys.argv[1:]), name):
                try:
                    row = measure(*case)
                except Exception as error:
                    row = (f"{error!r:.60}",)
                print(name, *row, file=sys.stderr, flush=True)
                table.add_row(name, *row)
    Console(width=120).print(table)


if __name__ == "__main__":
    main()
