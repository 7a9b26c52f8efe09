import gzip
import json

import pytest

from conversations import correcting
from spaces.errors import ApiError
from tests.ops.local import append, load, ref, stored, threads
from tests.support.space import assistant, turns, user

FLOW = {"flow_id": "f"}
HELLO = [user("Hello")]
GOOD = {"id": "good", "messages": HELLO}


def test_a_scope_comes_from_an_object_from_fields_from_the_id_or_from_options(new_space, store):
    space = new_space(store=store)
    report = load(
        space,
        {"scope": {"flowId": "f", "thread_id": "object"}, "messages": HELLO},
        {"Thread ID": "field", "userId": 7, "messages": HELLO},
        {"id": 12345678901234567890, "user_id": None, "messages": []},
        scope=FLOW,
    )

    assert report.imported == {"conversations": 3, "messages": 2}
    assert threads(space) == ["12345678901234567890", "field", "object"]
    assert stored(space, "field")[0].user_id == "7"


def test_a_line_loses_none_of_its_fields(new_space):
    space = new_space()
    state = {"step": 2, "user:name": "Ada"}
    load(
        space,
        {"id": "x", "thread_id": "t", "user_id": "ada", "tools": [{}], "state": state, "messages": HELLO},
        scope=FLOW,
    )

    assert stored(space, "t")[2] == state | {"imported": {"id": "x", "tools": [{}]}}


@pytest.mark.parametrize("ending", [b"\r\n", b"\r", b"\n \n\n"])
def test_a_file_reads_alike_however_it_was_saved(new_space, ending):
    space, said = new_space(), [user("\x85 \u2028 保利"), assistant("half an emoji \ud83d")]
    lines = [
        json.dumps({"id": "a", "messages": said[:1]}, ensure_ascii=False),
        json.dumps({"id": "b", "messages": said}),
    ]
    load(space, b"\xef\xbb\xbf" + ending.join(line.encode() for line in lines) + ending, scope=FLOW)

    assert stored(space, "a")[1] == said[:1]
    assert stored(space, "b")[1] == [said[0], assistant("half an emoji \ufffd")]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"id": "a", "messages": [', "not valid JSON"),
        (b'{"id": "caf\xe9", "messages": []}', "not UTF-8"),
        (b'{"id": "a", "messages": [{"role": "user"}], "messages": []}', "'messages' is here twice"),
        (b'{"id": "a", "messages": [{"a":' + b"[" * 5000 + b"]" * 5000 + b"}]}", "nested"),
        (b"[]", "Expected `object`"),
        ({"id": "a", "conversation": HELLO}, 'no "messages" list'),
        ({"id": "a", "messages": [user("Hi"), "Hello"]}, "messages[1] must be an object"),
        ({"id": "a", "messages": [{"role": "User ", "content": "Hi"}]}, "Write it as 'user'"),
        ({"id": 1.0, "messages": HELLO}, "text or a whole number"),
        ({"id": "", "messages": HELLO}, "empty"),
        ({"id": "a\0", "messages": HELLO}, "NUL"),
        ({"messages": HELLO}, "--generate-ids"),
        (GOOD, "Line 1 has the same scope"),
        ({"id": "a", "flow_id": "other", "messages": HELLO}, "both 'f' and 'other'"),
        ({"threadId": "a", "thread_id": "b", "messages": HELLO}, "Keep one"),
        ({"id": "a", "scope": {"thred_id": "a"}, "messages": HELLO}, "Unknown parameter 'thred_id'"),
        ({"id": "a", "state": "closed", "messages": HELLO}, "'state' must be an object"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_is_named_and_nothing_is_stored(new_space, line, cause):
    space = new_space()
    with pytest.raises(ApiError, match="^Line 3: ") as refusal:
        load(space, GOOD, b"", line, scope=FLOW)

    assert cause in refusal.value.message
    assert threads(space) == []


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\n", "empty"),
        (json.dumps([GOOD]).encode(), "JSON array"),
        (json.dumps(GOOD, indent=2).encode(), "one whole JSON object on each line"),
        (json.dumps(GOOD).encode("utf-16"), "UTF-16"),
        (gzip.compress(b"{}"), "compressed"),
        (json.dumps(GOOD).encode(), "--scope flow_id=VALUE"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_of_another_kind_is_refused_with_the_cure(new_space, content, cause):
    with pytest.raises(ApiError, match=cause):
        load(new_space(), content)


def test_messages_of_no_known_shape_are_kept_and_counted(new_space):
    space, said = new_space(), [{"from": "human", "value": "Hi"}, user("Hello")]

    assert load(space, {"id": "t", "messages": said}, scope=FLOW).unknown == 1
    assert stored(space, "t")[1] == said


def test_a_line_past_the_limit_is_refused(new_space, settings):
    settings.MAX_IMPORT_LINE = 100
    with pytest.raises(ApiError, match="Line 2: It is longer than 100 bytes"):
        load(new_space(), GOOD, {"id": "a", "messages": turns(3)}, scope=FLOW)


def test_an_id_is_never_taken_for_a_flow_or_a_partition(new_space):
    with pytest.raises(ApiError, match="no flow_id"):
        load(new_space(), GOOD | {"thread_id": "t"})
    with pytest.raises(ApiError, match="no tenant_id"):
        load(new_space(partition_key="tenant_id"), GOOD, scope=FLOW)


def test_a_rerun_doubles_nothing_and_restores_no_redacted_text(new_space, store):
    space, line = new_space(store=store), {"id": "t", "messages": turns(1)}
    load(space, line, scope=FLOW)
    append(space, "t", user("Later"))
    correcting.redact(ref(space, "t"), 1, "test")
    report = load(space, line, GOOD, scope=FLOW)

    assert (report.imported["conversations"], report.existing["conversations"]) == (1, 1)
    assert stored(space, "t")[1] == [user("[redacted]"), turns(1)[1], user("Later")]


def test_another_conversation_under_the_same_scope_is_neither_overwritten_nor_ignored(new_space):
    space, lines = new_space(), [GOOD, {"id": "t", "messages": [user("Something else")]}]
    append(space, "t")

    with pytest.raises(ApiError, match="Line 2: .* different conversation"):
        load(space, *lines, scope=FLOW)
    assert threads(space) == ["t"]
    load(space, *lines, scope=FLOW, skip_existing=True)
    assert (threads(space), stored(space, "t")[1]) == (["good", "t"], HELLO)


def test_generated_ids_keep_twins_apart_and_are_the_same_on_a_rerun(new_space):
    space, lines = new_space(), [{"messages": HELLO}, {"messages": HELLO}, {"messages": turns(1)}]

    assert load(space, *lines, scope=FLOW, generate_ids=True, dry_run=True).imported["conversations"] == 3
    assert threads(space) == []
    load(space, *lines, scope=FLOW, generate_ids=True)
    assert load(space, *reversed(lines), scope=FLOW, generate_ids=True).existing["conversations"] == 3
    assert len(threads(space)) == 3
