import pytest

from conversations import tokens
from conversations.window import window
from summarizer.revising import Revision
from summarizer.writers import Writer, Written
from tests.support.offline import Offline
from tests.support.promises import assert_sound, omitted
from tests.support.space import turns


class Wordy(Writer):
    """A model that writes the same number of sentences whatever it is asked for."""

    model = "wordy"

    def __init__(self, sentences):
        super().__init__()
        self.text = " ".join(f"Parcel {n} went astray." for n in range(sentences))

    def condense(self, texts, target):
        self.calls += 1
        return Written(self.text)

    def summarize(self, readings, size, target):
        return self.condense(readings, target)


class Obedient(Writer):
    """A model that writes just as much as it is asked for."""

    model = "obedient"

    def condense(self, texts, target):
        return Written(" ".join(["late"] * target))

    def summarize(self, readings, size, target):
        return self.condense(readings, target)


def folded(times, writer=None, **settings):
    conversation = Offline(window(turns=2, trigger=1, **settings), writer)
    for number in range(times + 1):
        conversation.append(*turns(1, number))
        conversation.fold()
        assert sum(segment.tokens for segment in conversation.active) <= conversation.window.summary_tokens
    assert len(conversation.cuts) == times
    return conversation


@pytest.mark.parametrize("sentences", [None, 4, 20])
def test_depth_is_at_most_8_after_500_folds_whatever_the_model_writes(sentences):
    conversation = folded(500, sentences and Wordy(sentences), summary_tokens=240)
    context = conversation.context()
    assert 1 <= context["summary"]["depth"] <= 8
    assert (context["summary"]["from_seq"], context["omitted"]) == (1, [])
    assert conversation.writer.calls <= 2 * 500


def test_a_model_that_keeps_to_its_target_is_never_shortened(monkeypatch):
    monkeypatch.delattr(Revision, "_shorten")
    assert folded(500, Obedient(), summary_tokens=240).context()["summary"]["depth"] <= 8


def test_a_first_merge_has_as_much_room_when_a_preview_redoes_it_from_its_messages():
    conversation = Offline(window(turns=2, trigger=1, summary_tokens=600), Obedient())
    while not any(segment.depth for segment in conversation.active):
        conversation.append(*turns(1, len(conversation.cuts)))
        conversation.fold()
    merged = conversation.active[0]
    revision = Revision(conversation.head, conversation.window, conversation.active, conversation.writer)
    revision.redo(merged, conversation.log[: merged.to_seq], [])
    assert revision.active[0].tokens > 600 // 6 + 1


def test_text_is_summarized_again_only_once_the_segments_pass_the_budget():
    conversation = folded(30, Wordy(2), summary_tokens=2000)
    assert (conversation.writer.calls, conversation.context()["summary"]["depth"]) == (30, 0)


def test_a_model_that_never_shrinks_is_shortened_to_the_budget_and_the_cause_is_shown():
    conversation = folded(5, Wordy(200), summary_tokens=100)
    assert tokens.count(conversation.context()["summary"]["text"]) <= 100
    assert all("The model wrote" in segment.note for segment in conversation.active)


def test_without_recursion_old_segments_leave_the_context_and_are_named():
    conversation = folded(20, Wordy(4), summary_tokens=100, recursive=False)
    context = conversation.context()
    assert_sound(context, conversation.written)
    assert context["summary"]["depth"] == 0
    assert omitted(context, "summary_budget") == set(range(1, context["summary"]["from_seq"])) != set()
