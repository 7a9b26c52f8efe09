import argparse
import os
from dataclasses import dataclass

from config.environment import Env

DESCRIPTION = "Run the web server, a worker and the scheduler until stopped."
ROLES = ("web", "worker", "scheduler")


@dataclass(frozen=True)
class Options:
    host: str
    port: int
    workers: int
    roles: tuple[str, ...]

    @property
    def reachable_host(self) -> str:
        return {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)

    @property
    def url(self) -> str:
        host = self.reachable_host
        return f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"


def parse(arguments: list[str]) -> Options:
    env = Env()
    parser = argparse.ArgumentParser(prog="memspace serve", description=DESCRIPTION)
    parser.add_argument(
        "--host", default=env.str("HOST", "127.0.0.1"), help="address to listen on (default: %(default)s)"
    )
    parser.add_argument("--port", type=int, default=env.int("PORT", 8000), help="default: %(default)s")
    parser.add_argument(
        "--workers", type=int, default=env.int("WEB_WORKERS", 2), help="web processes (default: %(default)s)"
    )
    parser.add_argument("--only", nargs="+", action="extend", choices=ROLES, help="run just these parts")
    given = parser.parse_args(arguments)
    if not 0 < given.port < 2**16:
        parser.error("--port must be from 1 to 65535")
    if given.workers < 1:
        parser.error("--workers must be 1 or more")
    return Options(given.host, given.port, given.workers, tuple(dict.fromkeys(given.only or ROLES)))


def export(options: Options) -> None:
    """Pass on what the settings depend on, before they load."""
    os.environ["MEMSPACE_WEB_WORKERS"] = str(options.workers)
    os.environ["MEMSPACE_HOST"] = options.host
