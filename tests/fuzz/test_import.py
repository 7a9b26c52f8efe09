"""A damaged file is refused with a reason, or else what it brings in can be used like anything else."""

import io
import json

import msgspec
import pytest
from django.db import transaction
from hypothesis import given
from hypothesis import strategies as st

from conversations import correcting, lifecycle, log, reading
from conversations.stores import store_of
from ops.transfer.exporting import export
from ops.transfer.importing import import_file
from ops.transfer.options import Options
from spaces.errors import ApiError
from spaces.holdings import Selection
from spaces.models import Space
from spaces.responses import as_api_error
from tests.fuzz import strategies
from tests.fuzz.strategies import altered, damaged, record, seeded, texts, values
from tests.reference.tour import Tour
from tests.support.space import ok

pytestmark = pytest.mark.django_db


@pytest.fixture(scope="module")
def exported(embedded):
    """The lines of an export that holds a little of everything."""
    space = embedded.make_space(window_size=2, store="postgres")
    Tour(space, ok(embedded.admin.get("/openapi.json"))).stock()
    space.context(wait=60)
    return [
        json.loads(line)
        for line in embedded.run("memory", "export", "--space", space.slug).stdout.splitlines()
    ]


def try_importing(content, **options):
    with transaction.atomic():
        try:
            space = import_file(io.BytesIO(content), "test", Options(space="target", **options)).space
        except ApiError as error:
            assert error.status in (400, 404, 409, 413) and msgspec.json.encode(as_api_error(error).body())
            space = None
        if space:
            use(space)
        transaction.set_rollback(True)
    return space


def use(space):
    assert b"".join(export(Selection(space), "test"))
    for head in store_of(space).heads({}, 10):
        ref = lifecycle.ref_to(space, head)
        entries, _ = log.read(ref, 0, 1000, 1000)
        shown = [lifecycle.load(ref), reading.read_context(ref), *map(log.entry_json, entries)]
        assert json.loads(msgspec.json.encode(shown))
        for _ in entries[:4]:
            correcting.pop(ref)
        assert reading.read_context(ref).last_seq == max(head.last_seq - 4, 0)


def as_file(lines):
    return b"\n".join(json.dumps(line).encode() for line in lines)


def test_the_undamaged_export_is_taken(exported):
    assert {"conversation", "segment", "message"} <= {line["type"] for line in exported}
    assert try_importing(as_file(exported), create=True)


@given(st.data())
@seeded(40)
def test_a_damaged_export_never_breaks_the_import_or_what_follows(exported, data):
    lines, at = list(exported), data.draw(st.integers(0, len(exported) - 1))
    lines[at] = data.draw(altered(lines[at]))

    try_importing(data.draw(damaged(as_file(lines))), create=True)


logs = record(
    ["id", "messages"], id=st.uuids().map(str), messages=strategies.messages, userId=texts, state=values
)


@given(st.lists(logs, max_size=2).map(as_file).flatmap(damaged))
@seeded(40)
def test_a_damaged_chat_log_never_breaks_the_import_or_what_follows(content):
    Space.objects.get_or_create(slug="target", scope=["thread_id"], store="postgres")

    try_importing(content)
