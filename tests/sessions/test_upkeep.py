"""Sweeps, cleanup and export, in this process, where the clock can be moved."""

import io
import time
from collections import Counter

import msgspec
import pytest
from msgspec import Raw

from artifacts import browsing as artifact_browsing
from artifacts import buckets, folders, reading, saving
from artifacts import tasks as artifact_tasks
from artifacts.models import Version
from conversations import incoming, lifecycle
from ops.holdings import HOLDINGS
from spaces.errors import ApiError
from spaces.holdings import Selection
from spaces.models import DAY, Space
from spaces.scopes import ref_of
from tests.support.space import unique
from workflows import bindings, browsing, memory, runs, sessions, tasks
from workflows.models import Binding, MemoryEntry, Run
from workflows.places import Place

pytestmark = pytest.mark.django_db(transaction=True)

SCOPE = {"flow_id": "f", "thread_id": "t"}
NOTES = memory.Address("notes", memory.LONG_TERM)


@pytest.fixture
def later(monkeypatch):
    def move(seconds):
        now = time.time
        monkeypatch.setattr(time, "time", lambda: now() + seconds)

    return move


def new_space(**settings):
    return Space.objects.create(slug=unique(), store="postgres", **settings)


def in_cloud(cloud, create=True):
    space = Space()
    for name, value in cloud.settings(create).items():
        setattr(space, name, value)
    return space


def save(space, name, content=b"content", **values):
    folder = folders.holding(space, SCOPE | values, name)
    saving.save(folder, name, saving.Description("text/plain", '{"a":1}'), io.BytesIO(content))


def names(space):
    return sorted(row["name"] for row in artifact_browsing.artifacts(space, {})[0])


def fill(space, user_id, partition="a"):
    place, values = Place(space, partition, user_id), {"tenant_id": partition, "user_id": user_id}
    for name, content in ((user_id, bytes(600_000)), (user_id, b""), ("user:photo", b"photo")):
        save(space, name, content, **values)
    run = runs.start(place, {"big": Raw(b"123456789012345678901234567890")}).public_id
    sessions.pick(place, run, "main", True)
    memory.put(place._replace(user_id=""), memory.Address("notes", run_id=run), "k", Raw(b"null"))
    memory.put(place, NOTES, user_id, Raw(b'{"z":1.10,"a":"\\u0000"}'), ttl=600)
    bindings.store(place, user_id, 7, 60)


def counts(space, **filters):
    return [holding.count(Selection(space, filters)) for holding in HOLDINGS]


def exported(space):
    return [[msgspec.json.encode(line) for line in holding.export(Selection(space))] for holding in HOLDINGS]


def test_a_read_slides_a_bindings_expiry_and_the_sweep_spares_its_expired_answer(later):
    place = Place(new_space())
    for session_id in ("read", "short", "forgotten"):
        bindings.store(place, session_id, "chat", 60)
    later(50 * 60)
    assert bindings.retrieve(place, "read")["valid"]
    assert bindings.retrieve(place, "short", 10)["operation"] == "expired"
    later(50 * 60)
    assert bindings.retrieve(place, "read", 1000)["valid"]
    later(DAY)
    tasks.sweep()
    assert bindings.retrieve(place, "read")["operation"] == "expired"
    later(bindings.GRACE)
    tasks.sweep()
    assert not Binding.objects.exists()


def test_a_merge_keeps_an_expiry_and_a_plain_write_clears_it(later):
    place = Place(new_space())
    for key in ("merged", "replaced"):
        memory.put(place, NOTES, key, Raw(b"{}"), ttl=60)
        memory.put(place, NOTES, key, Raw(b"{}"), merge=key == "merged")
    later(61)
    tasks.sweep()
    assert [entry.key for entry in MemoryEntry.objects.all()] == ["replaced"]


def test_an_idle_run_finishes_by_itself_and_goes_after_the_idle_ttl(later):
    place = Place(new_space(idle_ttl=100))
    idle, busy = (runs.start(place, {}).public_id for _ in range(2))
    for run in (idle, busy):
        memory.put(place, memory.Address("notes", run_id=run), "k", Raw(b"1"))
    session = sessions.pick(place, idle, "main", True)["id"]
    sessions.commit(place, idle, session, incoming.prepare([Raw(b'{"role":"user","content":"Hi"}')]))
    ref = runs.ref_to(place.space, runs.get(place, idle), session)

    def value(run):
        return memory.get(memory.locate(place, memory.Address("notes", run_id=run)), "k")

    later(60)
    assert value(busy) and browsing.sessions(place.space, idle)[0][0]["head"].last_seq == 1
    later(60)
    assert value(busy) and value(idle) is None
    assert [row["run_id"] for row in browsing.entries(place.space, {})[0]] == [busy]
    tasks.sweep()
    assert [row["status"] for row in browsing.runs(place.space, {})[0]] == ["running", "finished"]
    assert MemoryEntry.objects.count() == 1
    later(101)
    tasks.sweep()
    assert not Run.objects.filter(public_id=idle).exists() and lifecycle.find(ref) is None


def test_artifacts_expire_only_where_they_are_temporary_or_abandoned(later):
    kept, temporary, idling = new_space(), new_space(artifact_store="memory"), new_space(idle_ttl=100)
    lifecycle.create(ref_of(idling, SCOPE | {"thread_id": "begun"}), {})
    for space in (kept, temporary, idling):
        save(space, "abandoned")
        save(space, "in use", thread_id="begun")
        save(space, "user:photo", user_id="ada")
    later(DAY + 1)
    artifact_tasks.sweep()
    assert [len(names(space)) for space in (kept, temporary)] == [3, 0]
    assert names(idling) == ["in use", "user:photo"] and Version.objects.count() == 5


def test_an_upload_that_the_sweep_gave_up_on_becomes_no_version(later, settings):
    class Stalling:
        def read(self, size):
            later(settings.UPLOAD_IDLE_SECONDS + 1)
            artifact_tasks.sweep()
            return b""

    space = new_space()
    with pytest.raises(ApiError, match="stalled"):
        saving.save(folders.holding(space, SCOPE, "a"), "a", saving.Description("a/b", "{}"), Stalling())
    assert not Version.objects.exists()
    assert not [path for path in (settings.DATA_DIR / "artifacts" / space.uid).rglob("*") if path.is_file()]


def test_erasing_a_user_takes_all_of_theirs_and_nothing_else():
    space = new_space(partition_key="tenant_id")
    for user_id, partition in (("ada", "a"), ("bob", "a"), ("ada", "b")):
        fill(space, user_id, partition)
    assert counts(space, thread_id="t") == [3, 0, 0, 0]
    ada = {"tenant_id": "a", "user_id": "ada"}
    assert [holding.erase(Selection(space, ada), 100) for holding in HOLDINGS] == [2, 1, 1, 1]
    assert counts(space, **ada) == [0] * 4 and counts(space) == [4, 2, 2, 2]
    assert (MemoryEntry.objects.count(), Version.objects.count()) == (4, 6)


def test_an_export_comes_back_whole_and_a_second_import_changes_nothing():
    source, target = new_space(partition_key="tenant_id"), new_space(partition_key="tenant_id")
    fill(source, "ada")
    lines = exported(source)
    for outcome in ("imported", "existing"):
        total = Counter()
        for holding, texts in zip(HOLDINGS, lines, strict=True):
            kinds = holding.records[0] | holding.records[-1]
            total += holding.restore(target, (msgspec.json.decode(text, type=kinds) for text in texts))
        assert total == {outcome: 6} and exported(target) == lines
    folder = folders.holding(target, SCOPE | {"tenant_id": "a"}, "ada")
    assert b"".join(reading.Content(target, reading.find(folder, "ada", 0))) == bytes(600_000)
    assert browsing.bindings(target, {})[0][0]["chat_id"] == 7


def test_the_connection_test_leaves_nothing_and_names_a_failure(cloud, settings, monkeypatch):
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", cloud.url)
    working = in_cloud(cloud)
    buckets.check_connection(working)
    assert cloud.objects(working.gcs_bucket) == []
    with pytest.raises(ApiError, match="no such bucket"):
        buckets.check_connection(in_cloud(cloud, create=False))
    settings.GCS_ENDPOINT = cloud.url.replace("http:", "https:")
    with pytest.raises(ApiError, match="private_key cannot be read"):
        buckets.check_connection(in_cloud(cloud))
