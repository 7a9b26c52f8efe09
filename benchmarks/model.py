"""A stand-in model that costs next to nothing: `python -m benchmarks.model PORT`.

It answers `POST /SECONDS/v1/chat/completions` after that many seconds.
"""

import asyncio
import json
import re
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from tests.support.model import completion
from tests.support.processes import Process, free_port

SUMMARY = "The customer asked after several parcels, and was told when each one left the depot. " * 3
BODY = json.dumps(completion(SUMMARY).body).encode()
ANSWER = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s" % (
    len(BODY),
    BODY,
)


class StandIn(Process):
    def __init__(self):
        self.port, self.folder = free_port(), Path(tempfile.mkdtemp(prefix="memspace-model-"))
        self.log_path = self.folder / "log"

    def start(self):
        return self.launch(
            [sys.executable, "-m", "benchmarks.model", str(self.port)], cwd=Path(__file__).parents[1]
        )

    def is_ready(self):
        return "listening" in self.log()

    def close(self):
        self.kill()
        self.log_path.unlink()
        self.folder.rmdir()

    def register(self, server, seconds):
        slug, url = f"stand-in-{seconds}", f"http://127.0.0.1:{self.port}/{seconds}/v1"
        server.admin.post("/providers", json={"slug": slug, "base_url": url, "default_model": "stand-in"})
        return slug


async def answer(reader, writer):
    with suppress(asyncio.IncompleteReadError, ConnectionError):
        while head := await reader.readuntil(b"\r\n\r\n"):
            await reader.readexactly(int(re.search(rb"content-length: (\d+)", head.lower())[1]))
            await asyncio.sleep(float(head.split(b"/")[1]))
            writer.write(ANSWER)
    writer.close()


async def serve(port):
    server = await asyncio.start_server(answer, "127.0.0.1", port, backlog=1024)
    print("listening", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(serve(int(sys.argv[1])))
