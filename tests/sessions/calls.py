"""Short ways to make the calls that these tests share."""

import socket
from urllib.parse import urlencode, urlsplit

from tests.support.space import ok


def refusal(response):
    error = response.json()["error"]
    return response.status_code, error["param"]


def files_in(server):
    folders = (server.data_dir / "artifacts", server.data_dir / "temporary")
    return {path for folder in folders for path in folder.rglob("*") if path.is_file()}


def names(space, **params):
    return {each["name"]: each["versions"] for each in ok(space.get("/artifacts", params=params))["data"]}


def begin_upload(space, name, header, start):
    """An open connection that has sent only the start of a body."""
    connection = socket.create_connection(("127.0.0.1", space.server.port))
    target = f"{urlsplit(space.url).path}/artifacts/{name}?{urlencode(space.scope)}"
    head = (
        f"PUT {target} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {space.key}\r\n{header}\r\n\r\n"
    )
    connection.sendall(head.encode() + start)
    return connection


def start_run(space, **context):
    return ok(space.post("/runs", json={"context": context}))["id"]


def session_path(space, run, name="main", **body):
    return (
        f"/runs/{run}/sessions/" + ok(space.post(f"/runs/{run}/sessions", json={"name": name} | body))["id"]
    )


def begin(space, path, **body):
    return ok(space.post(f"{path}/begin", json=body))


def commit(space, path, *messages, **body):
    return ok(space.post(f"{path}/commit", json={"messages": list(messages)} | body))


def remember(space, key, value, **body):
    address = {"memory_id": "notes", "type": "long_term", "key": key, "value": value}
    return space.put("/memory", json=address | body)


def recall(space, key=None, **params):
    return space.get("/memory", params={"memory_id": "notes", "type": "long_term", "key": key} | params)
