"""Runs a server with a bug put into it from outside: python -m tests.faults.planted BUG serve ..."""

import os
import signal
import sys
from importlib import import_module

import django

from config import cli
from tests.support.server import ROOT


def with_bug(server, bug):
    server.program = [sys.executable, "-m", "tests.faults.planted", bug.__name__]
    server.env["PYTHONPATH"] = str(ROOT)
    return server


def unsettled_cache():
    """Writes reach the database, and Redis never hears of them."""
    cached = import_module("conversations.stores.cached")
    cached.CachedStore._writing = cached.DatabaseStore._writing


def death_before_settling():
    """No bug, but the worst luck: Redis misses the start of a write, and the writer dies on committing it."""
    store = import_module("conversations.stores.cached").CachedStore
    store._begin = lambda *arguments: None
    store._settle = lambda *arguments: os.kill(os.getpid(), signal.SIGKILL)


def main():
    plant, set_up = globals()[sys.argv.pop(1)], django.setup

    def set_up_and_plant(**options):
        set_up(**options)
        plant()

    django.setup = set_up_and_plant
    cli.main()


if __name__ == "__main__":
    main()
