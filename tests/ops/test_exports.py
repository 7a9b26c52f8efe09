import json
import random
import time
from contextlib import suppress

import msgspec
import pytest

from conversations import correcting, reading
from conversations.stores import store_of
from ops.transfer import spool
from spaces import services
from spaces.errors import ApiError
from spaces.models import Flow, Provider, Space
from summarizer.folding import Job
from tests.ops.local import append, export, load, ref, stored, threads
from tests.support.space import assistant, turns, unique, user

CALL = {
    "role": "assistant",
    "tool_calls": [{"id": "c", "type": "function", "function": {"name": "f", "arguments": "{}"}}],
}
SAID = [
    {"role": "system", "content": "Be brief."},
    user("Where is order ZX100?"),
    user("And the other one?"),
    assistant("It left the depot on Monday."),
    CALL,
    {"role": "tool", "tool_call_id": "c", "content": "found"},
    {"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm.", "signature": "s"}]},
    {"role": "assistant", "content": [{"type": "tool_use", "id": "u", "name": "f", "input": {}}]},
    {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "u", "content": "ok"}]},
    {"type": "reasoning", "id": "r", "summary": []},
    {"unknown": [None]},
]
EVENTS = [
    {"author": "agent", "invocation_id": "a", "content": {"role": "model", "parts": [{"text": "Hello"}]}},
    {"author": "user", "invocation_id": "a", "content": {"role": "user", "parts": [{"text": "Hi"}]}},
    {"author": "user", "invocation_id": "b", "actions": {"rewind_before_invocation_id": "a"}},
]


def live_through(space, thread, chance):
    at, said = ref(space, thread), chance.choice([SAID, SAID, EVENTS])
    append(space, thread, chance.choice(said))
    for step in range(25):
        seq = chance.randint(1, max(store_of(space).head(at.key).last_seq, 1))
        with suppress(ApiError):
            match chance.randrange(9):
                case 0:
                    correcting.pop(at)
                case 1:
                    correcting.pin(at, seq, True, "test")
                case 2:
                    correcting.redact(at, seq, "test")
                case 3 | 4:
                    Job(space, None, at.key).run()
                case _:
                    append(space, thread, *chance.choices(said, k=4), values={f"k{step % 3}": step})


def counters(head):
    ignored = ("id", "revision", "epoch", "work", "erasures", "last_segment", "signed")
    return {name: value for name, value in msgspec.structs.asdict(head).items() if name not in ignored}


def test_any_history_comes_back_with_the_same_counters_and_context(new_space, store):
    source, target = (new_space(store=each, window_size=3, summary_tokens=40) for each in (store, "postgres"))
    for seed in range(145, 155):
        live_through(source, str(seed), random.Random(seed))
    load(target, export(source))

    for thread in threads(source):
        (head, *contents), (copy, *copied) = stored(source, thread), stored(target, thread)
        assert (counters(copy), copied) == (counters(head), contents)
        assert reading.peek(ref(target, thread))[1].messages == reading.peek(ref(source, thread))[1].messages
    assert export(target).split(b"\n")[1:] == export(source).split(b"\n")[1:]


@pytest.fixture
def long(new_space, store, monkeypatch):
    """A conversation that is imported in several pages."""
    monkeypatch.setattr(spool, "BATCH_BYTES", 1000)
    space = new_space(store=store)
    append(space, "long", *turns(20))
    return space


def test_a_long_conversation_is_stored_whole_or_not_at_all(long, new_space, monkeypatch):
    target, pages = new_space(store=long.store), spool.Spool.pages

    def breaking(self, contents):
        yield next(pages(self, contents))
        assert long.store == "postgres" or threads(target) == []
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(spool.Spool, "pages", breaking)
        load(target, export(long))
    assert threads(target) == []
    load(target, export(long))
    assert stored(target, "long")[1] == turns(20)


def test_a_redaction_during_an_export_is_in_it(long, monkeypatch):
    kind, waiting = type(store_of(long)), [1]
    pages = kind.pages

    def interrupted(self, *arguments):
        yield from pages(self, *arguments)
        if waiting:
            correcting.redact(ref(long, "long"), waiting.pop(), "test")

    monkeypatch.setattr(kind, "pages", interrupted)
    text = export(long)
    assert b"parcel 1?" not in text and text.count(b'"type":"message"') == 40


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda lines: lines[:-1], "Line 6: .* cut short"),
        (lambda lines: lines[:4], "Line 4: .* cut short"),
        (lambda lines: lines[:3] + lines[4:], "Line 4: Message 2 should be here"),
        (lambda lines: lines[:1] + lines[2:], "Line 2: This message line is out of place"),
        (lambda lines: lines + lines, "Line 8: .* after the export's last line"),
        (lambda lines: [lines[0].replace(b'"version":1', b'"version":2'), *lines[1:]], "version 2"),
        (
            lambda lines: [line.replace(b'"messages":4', b'"pins":[9],"messages":4') for line in lines],
            "Line 2: A pin",
        ),
        (
            lambda lines: [line.replace(b'"thread_id":', b'"chat_id":') for line in lines],
            "Line 2: .* same scope",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_export_is_refused_whole(new_space, damage, cause):
    source, target = new_space(), new_space()
    append(source, "t", *turns(2))

    with pytest.raises(ApiError, match=cause):
        load(target, *damage(export(source).splitlines()))
    assert threads(target) == []


def test_an_edited_message_is_counted_again(new_space):
    source, target = new_space(), new_space()
    append(source, "t", user("Hello"))
    load(target, export(source).replace(b"Hello", b"Hello " * 50))

    assert stored(target, "t")[0].total_tokens > stored(source, "t")[0].total_tokens + 45


def test_an_export_can_be_of_one_user_and_overwrites_no_state(new_space):
    source, target = new_space(), new_space()
    append(
        source, "hers", values={"user:name": "Ada", "user:city": "Oslo", "app:theme": "dark"}, user_id="ada"
    )
    append(source, "his", values={"user:name": "Bob"}, user_id="bob")
    append(target, "newer", values={"user:city": "Bergen"}, user_id="ada")
    load(target, export(source, user_id="ada"))

    assert threads(target) == ["hers", "newer"]
    assert stored(target, "hers")[2] == {"user:name": "Ada", "user:city": "Bergen"}


def test_what_would_expire_at_once_is_imported_only_when_renewed(new_space):
    source, target = new_space(), new_space(idle_ttl=60)
    append(source, "t")
    lines = [json.loads(line) for line in export(source).splitlines()]
    lines[1]["updated_at"] -= 61

    with pytest.raises(ApiError, match="Line 2: .*--renew"):
        load(target, *lines)
    load(target, *lines, renew=True)
    assert stored(target, "t")[0].updated_at > time.time() - 50


def test_a_space_is_made_from_its_settings_but_never_with_another_provider(new_space):
    provider = Provider(slug=unique("provider"), base_url="http://127.0.0.1:9/v1")
    services.save_provider(provider, "test", "sk-very-secret")
    text = export(
        new_space(provider=provider, flow=services.save_flow(Flow(slug="old-flow"), "test"), window_size=7)
    )
    assert b"very-secret" not in text and provider.encrypted_api_key.encode() not in text

    with pytest.raises(ApiError, match="no space 'copy'"):
        load(None, text, space="copy")
    with pytest.raises(ApiError, match="provider 'elsewhere'"):
        load(None, text.replace(provider.slug.encode(), b"elsewhere"), space="copy", create=True)
    load(None, text.replace(b"old-flow", b"new-flow"), space="copy", create=True)
    made = Space.objects.get(slug="copy")
    assert (made.window_size, made.provider, made.flow.slug) == (7, provider, "new-flow")
