"""A fictional support chat, written turn by turn as an agent would, for the worker to fold."""

import time
from itertools import pairwise
from pathlib import Path

import msgspec

from conversations import appending, incoming, lifecycle, reading
from spaces import payloads, services
from spaces.models import Space
from spaces.scopes import Ref

SLUG = "demo"
SCOPE = {"flow_id": "support", "thread_id": "ticket-4821"}
# Small, so that a short chat is folded several times and its summary is summarized again.
SETTINGS = {
    "name": "Demo: Quillfeather Cycles",
    "window_size": 5,
    "summary_tokens": 640,
    "trigger_message": "Earlier turns were summarized here.",
}
PATIENCE = 30


def make_space(actor: str) -> Space:
    """The demo's space with its first turn in it. A space that someone else made is never used."""
    slug, number = SLUG, 1
    while space := Space.objects.filter(slug=slug).first():
        if space.name == SETTINGS["name"] and space.scope == list(SCOPE) and not space.partition_key:
            break
        slug = f"{SLUG}-{(number := number + 1)}"
    else:
        space = services.save_space(Space(slug=slug, **SETTINGS), actor)
    if lifecycle.find(ref_in(space)) is None:
        appending.append(ref_in(space), _turns()[0][1], expected_last_seq=0)
    return space


def ref_in(space: Space) -> Ref:
    return Ref.to(space, SCOPE)


def play(space: Space) -> None:
    """Writes the turns that are still missing, and lets each fold finish before the next turn."""
    ref, deadline = ref_in(space), time.monotonic() + PATIENCE
    for written, turn in _turns():
        if lifecycle.get(ref).last_seq == written:
            appending.append(ref, turn, expected_last_seq=written, create=False)
            reading.wait_for_folds(ref, max(deadline - time.monotonic(), 0))


def is_played(space: Space) -> bool:
    written, last_turn = _turns()[-1]
    head = lifecycle.get(ref_in(space))
    return head.last_seq >= written + len(last_turn) and not head.work.due_at


def _turns() -> list[tuple[int, list[incoming.Incoming]]]:
    """Each turn, with the number of messages before it."""
    script = Path(__file__).with_name("conversation.json").read_bytes()
    messages = incoming.prepare(payloads.decode(script, list[msgspec.Raw]))
    inputs = [at for at, message in enumerate(messages) if message.traits.role == "user"]
    return [(start, messages[start:end]) for start, end in pairwise([0, *inputs[1:], len(messages)])]
