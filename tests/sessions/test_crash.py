from tests.sessions.calls import begin_upload, files_in, names, recall, remember
from tests.support.server import Server
from tests.support.space import ok
from tests.support.waiting import eventually

# As the sweep will find things once the upload's hold has lapsed.
SWEEP_LATER = """
import time
from artifacts.tasks import sweep
now = time.time
time.time = lambda: now() + 3600
sweep()
"""


def test_a_killed_server_keeps_what_it_acknowledged_and_sweeps_up_the_rest():
    with Server(only=["web"], workers=1) as server:
        space = server.make_space()
        ok(space.put("/artifacts/whole", content=b"whole"))
        ok(space.put("/bindings/s", json={"chat_id": "c"}))
        ok(remember(space, "k", 1))
        whole = files_in(server)
        with begin_upload(space, "cut", "Content-Length: 900000", bytes(600_000)):
            eventually(lambda: files_in(server) - whole)
            server.kill()
            server.start()
        assert files_in(server) - whole
        server.run("shell", "-c", SWEEP_LATER)
        assert files_in(server) == whole and names(space) == {"whole": [0]}
        assert space.get("/artifacts/whole").content == b"whole"
        assert (ok(space.get("/bindings/s"))["chat_id"], ok(recall(space, "k"))["output"]) == ("c", 1)
