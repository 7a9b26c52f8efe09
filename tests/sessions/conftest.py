import json
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from gcp_storage_emulator.server import create_server

from tests.support.processes import free_port
from tests.support.server import Server
from tests.support.services import Redis
from tests.support.space import ok, unique


class Cloud:
    """Google Cloud Storage, emulated on loopback. Over plain HTTP the server fetches no token."""

    def __init__(self):
        port = free_port()
        self.url, self.emulator = f"http://127.0.0.1:{port}", create_server("127.0.0.1", port, in_memory=True)
        self.http = httpx2.Client(base_url=f"{self.url}/storage/v1", trust_env=False, verify=False)
        self.account = {
            "type": "service_account",
            "client_email": "memspace@example.invalid",
            "private_key": "a-private-key-that-is-never-shown",
            "token_uri": f"{self.url}/token",
        }

    def settings(self, create=True):
        bucket = unique("bucket")
        if create:
            ok(self.http.post("/b", json={"name": bucket}))
        return {
            "artifact_store": "gcs",
            "gcs_bucket": bucket,
            "gcs_service_account": json.dumps(self.account),
        }

    def objects(self, bucket):
        return [item["name"] for item in ok(self.http.get(f"/b/{bucket}/o")).get("items", [])]


@pytest.fixture(scope="session")
def cloud():
    cloud = Cloud()
    with cloud.emulator, cloud.http:
        yield cloud


@pytest.fixture(scope="session")
def own_redis():
    with Redis() as redis:
        yield redis


@pytest.fixture(scope="session")
def own_server(postgres, own_redis, cloud):
    """Web workers alone, with the emulator, a Redis that may be stopped, and a small limit on artifacts."""
    env = {
        "MEMSPACE_GCS_ENDPOINT": cloud.url,
        "MEMSPACE_MAX_ARTIFACT_BYTES": str(20 * 2**20),
        "MEMSPACE_LOG_ERROR_TEXT": "true",
    }
    with Server(postgres.new_database(), own_redis.url(), env=env, only=["web"]) as server:
        yield server


@pytest.fixture
def at_once():
    """Calls a function with 0, 1, ... in threads of their own, and gives the results in that order."""

    def run(count, function):
        with ThreadPoolExecutor(count) as pool:
            return list(pool.map(function, range(count)))

    return run
