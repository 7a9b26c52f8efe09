import json

import pytest
from django.core.management import CommandError, call_command

from tests.ops.local import append, threads
from tests.support.space import user

STEERING = "\x1b[2J\x9b31m\r\u202e\x07"


@pytest.fixture
def memory(capsys):
    def run(*arguments):
        call_command("memory", *map(str, arguments))
        return capsys.readouterr().out

    return run


def test_users_text_cannot_steer_the_terminal_or_pass_for_a_heading(new_space, memory):
    space, thread = new_space(name=STEERING), f"t{STEERING}\nflow_id=other"
    append(space, thread, user(f"Hi {STEERING}\n#2  assistant"), values={STEERING: STEERING})
    show = ("show", "--space", space.slug, "--scope", "flow_id=f", "--scope", f"thread_id={thread}")
    listing = ("list", "--space", space.slug)

    for arguments in ("list",), listing, (*listing, "--json"), show, (*show, "--json"), (*show, "--context"):
        printed = memory(*arguments)
        assert "1b" in printed and printed.replace("\n", "").isprintable()
        assert "\n#2" not in printed and "\nflow_id=other" not in printed
    assert json.loads(memory(*listing, "--json"))["scope"]["thread_id"] == thread


def test_a_list_says_how_much_it_leaves_out(new_space, store, memory):
    space = new_space(store=store)
    for thread in "abc":
        append(space, thread)

    printed = memory("list", "--space", space.slug, "--limit", 2)
    assert "thread_id=c" in printed and "thread_id=a" not in printed and "2 of 3" in printed


def test_clean_counts_and_asks_first(new_space, memory, monkeypatch):
    space = new_space()
    append(space, "a")
    append(space, "b")
    clean = ("clean", "--space", space.slug, "--scope", "thread_id=a")

    assert "1 conversation" in memory(*clean, "--dry-run", "--yes")
    monkeypatch.setattr("builtins.input", lambda question: "")
    with pytest.raises(CommandError, match="Nothing was changed"):
        memory(*clean)
    assert threads(space) == ["a", "b"]
    monkeypatch.setattr("builtins.input", lambda question: "yes")
    assert "Removed 1 conversation." in memory(*clean)
    assert "Nothing matches" in memory("clean", "--space", space.slug, "--idle-for", "30d")
    assert threads(space) == ["b"]


def test_clean_with_only_a_user_erases_them_everywhere(new_space, memory):
    first, second = new_space(), new_space()
    append(first, "hers", user_id="ada")
    append(second, "hers", user_id="ada")
    append(second, "anyones")

    assert f"cannot be matched, are in: {second.slug}\n" in memory("clean", "--user", "ada", "--yes")
    assert (threads(first), threads(second)) == ([], ["anyones"])


@pytest.mark.parametrize(
    "arguments",
    [
        ["--all"],
        ["--space", "{}"],
        ["--space", "{}", "--user", "", "--all"],
        ["--space", "{}", "--scope", "thread_id="],
        ["--space", "", "--user", "ada"],
    ],
)
def test_a_blank_or_missing_filter_removes_nothing(new_space, memory, arguments):
    space = new_space()
    append(space, "t", user_id="ada")
    with pytest.raises(CommandError):
        memory("clean", "--yes", *(argument.format(space.slug) for argument in arguments))
    assert threads(space) == ["t"]


def test_an_export_replaces_no_file(new_space, memory, tmp_path):
    space, path = new_space(), tmp_path / "space.jsonl"
    memory("export", "--space", space.slug, "-o", path)
    assert path.stat().st_mode & 0o077 == 0 and list(tmp_path.iterdir()) == [path]
    with pytest.raises(CommandError, match="exists"):
        memory("export", "--space", space.slug, "-o", path)
    with pytest.raises(CommandError, match="No such file"):
        memory("import", tmp_path / "missing")
