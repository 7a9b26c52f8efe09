"""Input that is nearly right, since input that is wholly wrong never gets past the first check."""

import copy
import functools
import json
import operator
import os

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

ODD = [
    "",
    " ",
    "\0",
    "\ud83d",
    "😀",
    "<|endoftext|>",
    "{{run.userId}}",
    "%s{0}",
    "../..",
    "*",
    "ß" * 600,
    "user:x",
]
texts = st.one_of(st.sampled_from(ODD), st.text(max_size=20), st.just("Order A-1042 costs $12.50 on 3 May."))
scalars = st.one_of(texts, st.none(), st.booleans(), st.sampled_from([0, -1, 1.5, 2**63, 10**400, 1e308]))
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=4,
)


def mostly(strategy):
    return st.integers(0, 7).flatmap(lambda chance: values if chance == 7 else strategy)


def words(*choices):
    return mostly(st.sampled_from(choices))


def record(required=(), **fields):
    fields = {name: mostly(strategy) for name, strategy in fields.items()}
    return st.fixed_dictionaries({name: fields.pop(name) for name in required}, optional=fields)


def some(strategy):
    return st.lists(mostly(strategy), max_size=3)


ids = st.sampled_from(["c1", "c2", ""])
function = record(name=texts, arguments=texts | st.just('{"id": "A-1"}'), input=texts)
part = record(
    ["type"],
    type=words(
        *("text", "input_text", "output_text", "refusal", "image_url", "image", "document"),
        *("tool_use", "tool_result", "thinking", "redacted_thinking"),
    ),
    text=texts,
    id=ids,
    tool_use_id=ids,
    input=values,
    content=texts | some(record(type=words("text", "image"), text=texts)),
    signature=texts,
    source=record(type=words("text", "base64"), data=texts),
)
chat = record(
    ["role", "content"],
    role=words("user", "assistant", "tool", "system", "function"),
    content=texts | some(part),
    name=texts,
    tool_call_id=ids,
    tool_calls=some(record(id=ids, function=function, custom=function)),
    function_call=function,
)
responses = record(
    ["type"],
    type=words(
        *("message", "reasoning", "function_call", "function_call_output", "computer_call"),
        *("computer_call_output", "web_search_call", "tool_search_output"),
    ),
    role=words("user", "assistant"),
    call_id=ids,
    arguments=texts,
    output=values,
    content=some(part),
    summary=some(part),
)
adk_call = record(id=ids, name=texts, args=values, response=values)
adk_part = record(
    text=texts, thought=st.booleans(), function_call=adk_call, functionResponse=adk_call, inline_data=values
)
adk = record(
    ["author", "invocation_id"],
    author=words("user", "agent"),
    invocation_id=ids,
    content=record(role=words("user", "model"), parts=some(adk_part)),
    actions=record(rewind_before_invocation_id=ids, state_delta=values, compaction=values),
)
messages = st.lists(st.one_of(chat, chat, responses, adk), min_size=1, max_size=6)


def _places(value, path=()):
    yield path
    steps = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for step in steps:
        yield from _places(value[step], (*path, step))


@st.composite
def altered(draw, document):
    """A JSON document with one value in it changed or taken out."""
    root = [copy.deepcopy(document)]
    *path, last = draw(st.sampled_from(list(_places(root))[1:]))
    parent = functools.reduce(operator.getitem, path, root)
    if path and draw(st.integers(0, 4)) == 4:
        del parent[last]
    else:
        parent[last] = draw(
            st.integers(-2, 12) if type(parent[last]) is int and draw(st.booleans()) else values
        )
    return root[0]


@st.composite
def damaged(draw, data):
    """Bytes, as they are or with a few of them replaced."""
    splice = st.sampled_from(
        [b"", b'"', b"\\", b"\\ud83d", b"\xff", b"\0", b"\n", b"[" * 2000, b"1e999", b"}"]
    )
    for _ in range(draw(st.sampled_from([0, 0, 0, 1, 2]))):
        at = draw(st.integers(0, len(data)))
        data = data[:at] + draw(splice) + data[at + draw(st.sampled_from([0, 1, 10**9])) :]
    return data


def encoded(strategy):
    return strategy.flatmap(lambda value: damaged(json.dumps(value).encode()))


def seeded(examples):
    """A quick run by default. MEMSPACE_TEST_EXAMPLES asks for a longer one."""
    return settings(
        max_examples=int(os.environ.get("MEMSPACE_TEST_EXAMPLES", examples)),
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
