"""Faults in the embedded set-up. A second `serve` on one folder is in tests/operations/test_serve.py."""

import resource
import subprocess
from contextlib import contextmanager, suppress

import psutil
import pytest

from tests.faults import checker
from tests.faults.cluster import LOGS, family, kill_child, kill_whole
from tests.faults.workload import Workload
from tests.support.server import Server
from tests.support.space import ok, turns, unique, user
from tests.support.waiting import eventually


def test_kill_9_under_load_breaks_no_promise(model):
    with Server(env=LOGS) as server:
        workload = Workload([server], ["both"], model, seed=3, pause=0.03)

        def progress():
            goal = workload.acknowledged + 25
            eventually(lambda: workload.acknowledged > goal, timeout=240)

        with workload.running():
            progress()
            kill_child(server, "web")
            progress()
            eventually(lambda: model.requests)
            kill_whole(server)
            server.start()
            progress()
        workload.read_back()
    assert checker.check(workload.history) == []
    assert any(write.attempts > 1 for write in workload.history.writes())


@pytest.fixture
def disk(tmp_path):
    """A folder, and a block in which its disk is full: a small one of its own, if we may mount one."""
    mounting = ["mount", "-t", "tmpfs", "-o", "size=24m", "tmpfs", tmp_path]
    if subprocess.run(mounting, capture_output=True).returncode:
        yield tmp_path / "data", files_cannot_grow
        return
    yield tmp_path / "data", filled
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


@contextmanager
def filled(server):
    ballast = server.data_dir.with_name("ballast")
    with ballast.open("wb", buffering=0) as file, suppress(OSError):
        while True:
            file.write(bytes(4096))
    yield
    ballast.unlink()


@contextmanager
def files_cannot_grow(server):
    def limit(size):
        for process in family(server.process.pid):
            process.rlimit(psutil.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    limit(max(path.stat().st_size for path in server.data_dir.glob("*.sqlite3*")))
    yield
    limit(resource.RLIM_INFINITY)


def test_on_a_full_disk_writes_are_refused_reads_go_on_and_nothing_is_lost(disk):
    folder, full = disk
    with Server(data_dir=folder, env=LOGS) as server:
        space = server.make_space(window_size=4)
        reader = space.with_key(server.make_key(spaces=[space.slug], permissions=["read"]))
        space.append(*(written := turns(2)))
        with full(server):
            for number in range(5000):
                batch = [user(f"Parcel {number} is late. " * (500 if number < 2 else 50))]
                request = {"json": {"messages": batch}, "headers": {"Idempotency-Key": unique()}}
                if not (refused := space.post("/messages", **request)).is_success:
                    break
                written += batch
            assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
            assert "space" in refused.json()["error"]["message"]
            assert reader.messages() == written
            assert reader.context()["last_seq"] == len(written)
            assert ok(reader.get("/search", params={"q": "parcel"}))["data"]
            assert ok(server.admin.get("/spaces"))["data"]
        ok(space.post("/messages", **request))
        space.append(*turns(4))
        assert space.messages() == [*written, *batch, *turns(4)]
        eventually(lambda: space.context()["summary"], timeout=120)
