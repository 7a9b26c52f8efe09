"""Made-up conversations, stored in bulk. Django must be set up; `seeding` does that."""

import time
from functools import cache
from itertools import count

import msgspec

from conversations import assembling, incoming, tokens
from conversations.records import Segment
from conversations.stores import sql, store_of
from spaces import scopes

BATCH = 500
TURNS_A_FOLD = 8
MERGED_AT_ONCE = 4
TOPICS = [
    "parcel",
    "invoice",
    "refund",
    "booking",
    "transfer",
    "upgrade",
    "warranty",
    "address",
    "voucher",
    "complaint",
]
FILLER = "Please check the details once more and tell me what the next step is, because I need it this week. "


def scope_of(space, number):
    """Every parameter of conversation `number`. The last is its own; ten share a user, and many a flow."""
    values = {name: f"{name.removesuffix('_id')}-{number % 10}" for name in space.scope}
    if space.partition_key:
        values[space.partition_key] = f"{space.partition_key.removesuffix('_id')}-1"
    values["user_id"] = f"user-{number // 10}"
    values[space.scope[-1]] = f"{space.scope[-1].removesuffix('_id')}-{number}"
    return values | ({"flow_id": space.flow.slug} if space.flow else {})


def fill(space, conversations, messages=4):
    """Conversations 0 to N-1, of 400-byte messages. Any that exists is left as it is."""

    def draft(number):
        assembly = assembling.Assembly(scopes.ref_of(space, scope_of(space, number)))
        entries = assembly.add([_message(2 * number + index) for index in range(messages)])
        return assembling.draft_of(space, msgspec.structs.replace(assembly.finish(), entries=entries))

    for start in range(0, conversations, BATCH):
        store_of(space).insert([draft(number) for number in range(start, min(start + BATCH, conversations))])
    sql.analyze()


def long_conversation(space, messages=100_000, **scope):
    """One conversation, folded every eight turns, whose last scope value is `long`. Returns its `Ref`."""

    ref = scopes.ref_of(space, scope_of(space, 1) | {space.scope[-1]: "long"} | scope)
    assembly = assembling.Assembly(ref, _segments(messages) if space.summarize else [])
    pages = [
        assembly.add([_message(index) for index in range(start, min(start + 2000, messages))])
        for start in range(0, messages, 2000)
    ]
    store_of(space).insert_long(assembling.draft_of(space, assembly.finish()), pages)
    return ref


def _message(index):
    return _distinct_message(index % 2000)


@cache
def _distinct_message(index):

    turn, role = index // 2, ("user", "assistant")[index % 2]
    text = f"About {TOPICS[turn % len(TOPICS)]} R{turn:05d}: {FILLER * 4}"[:370]
    return incoming.measure(msgspec.json.encode({"role": role, "content": text}).decode())


def _segments(messages):
    """The history that folding leaves, with made-up text: real folds of so much would take minutes."""

    made, active, ids, step = [], [], count(1), 2 * TURNS_A_FOLD

    def add(from_seq, to_seq, **fields):
        text = f"The user asked about a {TOPICS[to_seq % len(TOPICS)]} in messages {from_seq} to {to_seq}."
        sizes = {"tokens": tokens.count(text), "turns_done": to_seq // 2, "made_at_seq": to_seq + step}
        made.append(
            Segment(
                id=next(ids),
                from_seq=from_seq,
                to_seq=to_seq,
                text=text,
                created_at=time.time(),
                **sizes,
                **fields,
            )
        )
        active.append(made[-1])

    for end in range(step, messages - step + 1, step):
        add(
            end - step + 1, end, source_tokens=sum(_message(index).tokens for index in range(end - step, end))
        )
        while len(parts := active[-MERGED_AT_ONCE:]) == MERGED_AT_ONCE and parts[0].depth == parts[-1].depth:
            del active[-MERGED_AT_ONCE:]
            for part in parts:
                part.state = "replaced"
            source_tokens = sum(part.source_tokens for part in parts)
            add(
                parts[0].from_seq,
                end,
                depth=parts[0].depth + 1,
                parts=[p.id for p in parts],
                source_tokens=source_tokens,
            )
    return made
