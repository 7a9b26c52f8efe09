"""The real `memspace serve`, in a folder of its own."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx2

from tests.support.processes import Process, free_port
from tests.support.space import Space, ok

ROOT = Path(__file__).resolve().parents[2]
ADMIN_KEY = "test-admin-key-0123456789abcdefghijklmnop"
ADMIN_PASSWORD = "correct horse battery staple"
# Servers on one database must agree on these, wherever their folders are.
SHARED_SECRETS = {
    "MEMSPACE_SECRET_KEY": "test-secret-key-0123456789-abcdefghijklmnopqrstuvwxyz",
    "MEMSPACE_ENCRYPTION_KEY": "test-encryption-key-0123456789-abcdefghijklmnopqrstuvwxyz",
}


def clean_environment():
    unwanted = ("MEMSPACE_", "PYTHONDONTWRITEBYTECODE")  # the second would triple the time of each start
    return {name: value for name, value in os.environ.items() if not name.startswith(unwanted)}


class Server(Process):
    """With no URLs it is the embedded set-up. In `env`, a blank value unsets a variable."""

    admin_key = ADMIN_KEY
    admin_password = ADMIN_PASSWORD

    def __init__(self, database_url="", redis_url="", *, env=None, only=(), workers=2, data_dir=None):
        self.folder = Path(tempfile.mkdtemp(prefix="memspace-server-"))
        self.data_dir = Path(data_dir or self.folder / "data")
        self.log_path = self.folder / "log"
        self.database_url, self.redis_url = database_url, redis_url
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.program = [sys.executable, str(ROOT / "manage.py")]
        self.arguments = ["--port", str(self.port), "--workers", str(workers)]
        self.arguments += [f"--only={role}" for role in only]
        self.env = clean_environment() | {
            "MEMSPACE_DATA_DIR": str(self.data_dir),
            "MEMSPACE_DATABASE_URL": database_url,
            "MEMSPACE_REDIS_URL": redis_url,
            "MEMSPACE_ADMIN_KEY": self.admin_key,
            "MEMSPACE_ADMIN_PASSWORD": self.admin_password,
            "MEMSPACE_LOG_ERROR_TEXT": os.environ.get("MEMSPACE_TEST_ERROR_TEXT", ""),
        }
        self.env |= (SHARED_SECRETS if database_url else {}) | (env or {})
        self.admin = self.client(self.admin_key)
        self._starts = 0

    def client(self, key=None):
        """An HTTP client whose paths are relative to /api/v1. A whole URL reaches any other page."""
        return httpx2.Client(
            base_url=f"{self.url}/api/v1",
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=90,
            trust_env=False,
            verify=False,  # plain HTTP on loopback: loading certificates would only cost time
            limits=httpx2.Limits(max_connections=None),
        )

    def start(self):
        self._starts = self.log().count("Memspace is running")
        return self.launch([*self.program, "serve", *self.arguments], env=self.env, cwd=self.folder)

    def is_ready(self):
        return self.log().count("Memspace is running") > self._starts

    def run(self, *command, check=True, env=None, input=None):
        """Run a management command with this server's settings."""
        done = subprocess.run(
            [*self.program, *map(str, command)],
            env=self.env | (env or {}),
            cwd=self.folder,
            input=input or "",
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert not check or done.returncode == 0, f"{command} failed:\n{done.stdout}\n{done.stderr}"
        return done

    def make_space(self, **settings):
        return Space.create(self, **settings)

    def make_key(self, **fields):
        """The secret of a new access key."""
        return ok(self.admin.post("/keys", json={"name": "test"} | fields))["key"]

    def close(self):
        self.admin.close()
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)
