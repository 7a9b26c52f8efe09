"""Multiplies the first rows of `benchmarks.sessions`, in the database that the environment names."""

import copy
import os
import secrets
import sys
from collections.abc import Callable
from typing import Any

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
django.setup()

from artifacts.models import Artifact, Version  # noqa: E402
from workflows.models import Binding, MemoryEntry, Run, Session, new_id  # noqa: E402


def multiply(row: Any, count: int, changes: Callable[[int], dict[str, Any]]) -> list[Any]:
    copies = [copy.copy(row) for _ in range(1, count)]
    for n, each in enumerate(copies, 1):
        each.pk = None
        for name, value in changes(n).items():
            setattr(each, name, value)
    return type(row).objects.bulk_create(copies, batch_size=2000)


def main(count: int) -> None:
    """The copied versions have no objects, and the benchmark reads none of them."""
    artifact, version = Artifact.objects.get(), Version.objects.get()
    others = multiply(artifact, count, lambda n: {"encoded_name": b"file-%d" % n})
    multiply(version, count, lambda n: {"token": secrets.token_hex(16), "artifact": others[n - 1]})
    multiply(version, count, lambda n: {"token": secrets.token_hex(16), "number": n})
    Artifact.objects.filter(pk=artifact.pk).update(next_version=count)
    for entry in list(MemoryEntry.objects.all()):
        multiply(entry, count, lambda n: {"key": f"key-{n}"})
    multiply(Binding.objects.get(), count, lambda n: {"address": secrets.token_hex(16)})
    multiply(Session.objects.get(), count, lambda n: {"public_id": new_id(), "digest": secrets.token_hex(16)})
    multiply(Run.objects.get(), count, lambda n: {"public_id": new_id()})


if __name__ == "__main__":
    main(int(sys.argv[1]))
