"""Checks each part of an installation, and says how to mend what is wrong."""

import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from django.conf import settings
from django.db import Error, connection
from redis import RedisError

from artifacts import buckets
from conversations.stores import cached, switch
from ops import rotation, schema
from ops.monitoring import health, tallies
from spaces.errors import ApiError
from spaces.models import Provider, Space
from summarizer import model

LOW_DISK = 500 * 2**20
START_PATIENCE = 3
SWEEP_PATIENCE = 30
SLOW_BACKLOG = 120


class Finding(NamedTuple):
    part: str
    state: Literal["ok", "warning", "failed"]
    what: str
    cure: str = ""


def examine() -> Iterator[Finding]:
    yield _folder()
    yield (database := _database())
    checks: tuple[Callable[[], Iterator[Finding]], ...] = (_redis,)
    if database.state == "ok":
        checks += (_cache, _workers, _secrets, _providers, _buckets)
    for check in checks:
        yield from check()


def _folder() -> Finding:
    folder, part = settings.DATA_DIR, "data folder"
    cure = "Free some space, mend its permissions, or choose another with MEMSPACE_DATA_DIR."
    try:
        with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
            file.write(b"probe")
    except OSError as error:
        return Finding(part, "failed", f"{folder} cannot be written: {error.strerror}.", cure)
    free = shutil.disk_usage(folder).free
    what = f"{folder} has {free / 2**30:.1f} GiB free."
    return Finding(part, "warning", what, cure) if free < LOW_DISK else Finding(part, "ok", what)


def _database() -> Finding:
    try:
        schema.direct_connection().close()
        behind = schema.is_behind()
    except (ApiError, Error) as error:
        return Finding("database", "failed", str(error), schema.cure())
    if behind:
        return Finding(
            "database", "failed", "Its tables are missing or out of date.", "Run `memspace migrate`."
        )
    version = ".".join(map(str, connection.get_database_version()))
    return Finding("database", "ok", f"{connection.display_name} {version}, up to date.")


def _redis() -> Iterator[Finding]:
    if not settings.REDIS_URL:
        yield Finding("redis", "ok", "Not in use. Tasks pass through the data folder.")
        return
    try:
        info = dict(line.partition(":")[::2] for line in cached.link.call("INFO").decode().splitlines())
    except (RedisError, ValueError) as error:
        cure = (
            "Start Redis, or correct MEMSPACE_REDIS_URL. Until then nothing folds, and `redis` spaces fail."
        )
        yield Finding("redis", "failed", str(error), cure)
        return
    if info.get("role") == "slave":
        yield Finding("redis", "failed", "It is a replica.", "Point MEMSPACE_REDIS_URL at the primary.")
    elif info.get("maxmemory", "0") != "0" and info.get("maxmemory_policy") != "noeviction":
        what = "When it is full it evicts keys, which damages the conversations of `redis` spaces."
        yield Finding("redis", "warning", what, "Set `maxmemory-policy noeviction`.")
    else:
        yield Finding(
            "redis", "ok", f"Redis {info.get('redis_version')}, using {info.get('used_memory_human')}."
        )


def _cache() -> Iterator[Finding]:
    if settings.REDIS_URL and not switch.state().enabled:
        cure = "A worker turns it on again once Redis answers."
        yield Finding("cache", "warning", "It was turned off when Redis failed, so reads are slower.", cure)
    if not settings.REDIS_URL:
        for space in Space.objects.filter(store=Space.Store.REDIS):
            yield Finding(f"space {space.slug}", "failed", "Its store is Redis.", "Set MEMSPACE_REDIS_URL.")


def _workers() -> Iterator[Finding]:
    give_up = time.monotonic() + START_PATIENCE
    while (last := tallies.last_sweep()) < time.time() - SWEEP_PATIENCE and time.monotonic() < give_up:
        time.sleep(0.2)  # the server may have been started a moment ago
    age = time.time() - last
    if age > SWEEP_PATIENCE:
        what = f"No worker has run the sweep for {age:.0f} seconds." if last else "No worker has run yet."
        cure = (
            "Start `memspace serve`, or `memspace serve --only worker scheduler`, with these same settings."
        )
        yield Finding("workers", "failed", what, cure)
    else:
        yield Finding("workers", "ok", f"The last sweep ran {age:.0f} seconds ago.")
    backlog = health.backlog()
    for slug, error in backlog.errors.items():
        cure = "Mend the space's provider or model. Folds are tried again by themselves."
        yield Finding(f"space {slug}", "warning", f"A fold failed: {error}", cure)
    if backlog.age > SLOW_BACKLOG and not backlog.errors:
        what = f"{backlog.size} conversations wait for a fold, the oldest for {backlog.age:.0f} seconds."
        yield Finding("folding", "warning", what, "Add a worker, or raise MEMSPACE_FOLD_THREADS.")


def _secrets() -> Iterator[Finding]:
    for stored in rotation.unreadable():
        cure = "Give this machine the MEMSPACE_ENCRYPTION_KEY that it was saved under, or enter it again."
        yield Finding("secrets", "failed", f"The encryption key does not open {stored}.", cure)


def _providers() -> Iterator[Finding]:
    providers = Provider.objects.all()
    if not providers:
        yield Finding("providers", "ok", "None. The built-in summarizer writes the summaries.")
    for provider in providers:
        part = f"provider {provider.slug}"
        try:
            yield Finding(part, "ok", _try(provider))
        except (model.ModelError, ApiError) as error:
            yield Finding(part, "failed", error.message, "Correct its base URL, key or model in the console.")


def _try(provider: Provider) -> str:
    """Asks each model that a fold could use for one word."""
    spaces = Space.objects.filter(provider=provider)
    if provider.is_default:
        spaces |= Space.objects.filter(provider=None)
    names = sorted(
        {provider.default_model, *spaces.filter(summarize=True).values_list("model", flat=True)} - {""}
    )
    if not names:
        return f"It lists {len(model.list_models(provider))} models."
    provider.timeout = min(provider.timeout, 30)
    for name in names:
        model.check(provider, name)
    return f"{', '.join(names)} answered."


def _buckets() -> Iterator[Finding]:
    for space in Space.objects.filter(artifact_store=Space.ArtifactStore.GCS):
        part = f"bucket of {space.slug}"
        try:
            buckets.check_connection(space)
        except ApiError as error:
            yield Finding(part, "failed", error.message, "Correct the bucket or service account in Settings.")
        else:
            yield Finding(part, "ok", f"{space.gcs_bucket} took a test object and gave it back.")
