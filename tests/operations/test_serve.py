import os
import re
import signal
import socket
import stat
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from tests.support.server import Server
from tests.support.space import turns
from tests.support.waiting import eventually


@pytest.fixture(scope="module")
def own():
    # Leftovers in a shell, which must change nothing.
    foreign = {"DATABASE_URL": "postgres://127.0.0.1:1/x", "CELERY_BROKER_URL": "redis://127.0.0.1:1"}
    with Server(env=foreign | {"GRANIAN_PORT": "1", "DJANGO_SETTINGS_MODULE": "elsewhere"}) as server:
        yield server


def pids(server, role):
    return [int(pid) for pid in re.findall(rf"Started the {role} process, pid (\d+)", server.log())]


def answers(server):
    try:
        return server.client().get(f"{server.url}/healthz").status_code == 200
    except httpx2.TransportError:
        return False


def folds(server):
    space = server.make_space(window_size=4)
    space.append(*turns(6))
    return eventually(lambda: space.context(wait=10)["summary"])


def test_it_says_where_to_sign_in_and_folds_whatever_else_is_in_the_shell(own):
    assert f"Sign in at {own.url}/" in own.log()
    assert folds(own)["from_seq"] == 1


def test_only_the_owner_can_read_the_data_folder_and_its_files(own):
    names = ["", "secret-key", "encryption-key", "memspace.sqlite3"]
    assert [stat.S_IMODE((own.data_dir / name).stat().st_mode) for name in names] == [0o700, *[0o600] * 3]


def test_a_second_server_on_the_same_folder_is_refused(own):
    second = own.run("serve", "--port", own.port, check=False)
    assert second.returncode == 1
    assert f"already running on {own.data_dir}" in second.stderr


def test_a_port_that_another_memspace_holds_is_refused_and_not_shared(own, tmp_path):
    second = own.run("serve", "--port", own.port, env={"MEMSPACE_DATA_DIR": str(tmp_path)}, check=False)
    assert second.returncode == 1
    assert "Address already in use" in second.stderr and "Traceback" not in second.stderr


def test_children_that_die_are_started_again(own):
    for role in ("web", "worker", "scheduler"):
        os.kill(pids(own, role)[-1], signal.SIGKILL)
    eventually(lambda: all(len(pids(own, role)) == 2 for role in ("web", "worker", "scheduler")))
    eventually(lambda: answers(own))
    own.admin = own.client(own.admin_key)
    assert folds(own)


def test_after_kill_9_no_child_is_left_and_it_starts_again_with_its_data(own):
    space = own.make_space()
    space.append(*turns(1))
    own.kill()
    eventually(lambda: not answers(own))
    own.start()  # a surviving child would still hold the folder's locks
    assert space.messages() == turns(1)


def test_shutdown_finishes_the_request_in_flight(own, model):
    space = own.make_space(window_size=4, provider=model.register(own))
    model.answer = model.hang()
    space.append(*turns(6))
    eventually(lambda: model.requests)
    path = f"/api/v1/spaces/{space.slug}/context?flow_id=flow-1&thread_id=thread-1&wait=2"
    with socket.create_connection(("127.0.0.1", own.port)) as caller, ThreadPoolExecutor() as pool:
        # Once the first is answered, the second is known to have arrived.
        request = "GET {} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {}\r\n\r\n"
        caller.sendall((request.format("/healthz", "") + request.format(path, own.admin_key)).encode())
        received = caller.recv(4096)
        stopped = pool.submit(own.stop)
        received += caller.makefile("rb").read()
        model.release()
        stopped.result()
    assert received.count(b"HTTP/1.1 200 OK") == 2 and b'"fold_pending":true' in received
    assert own.process.returncode == 0


@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [
        ("MEMSPACE_ADMIN_KEY", "short", "32 characters"),
        ("MEMSPACE_DATABASE_URL", "postgres://user:hunter2@127.0.0.1:1/x", "Connection refused"),
    ],
)
def test_a_bad_setting_stops_it_with_the_cause(variable, value, cause):
    server = Server(env={variable: value})
    done = server.run("serve", *server.arguments, check=False)
    server.close()
    assert done.returncode == 1 and cause in done.stderr
    assert "Traceback" not in done.stderr and "hunter2" not in done.stderr
