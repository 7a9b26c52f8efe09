"""Holds a context against the promises. It reads the formats itself, with none of the product's code."""


def blocks(message):
    content = message.get("content")
    if isinstance(content, dict):
        return content.get("parts", [])
    return [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []


def calls_in(message):
    if message.get("type", "").endswith("_call") and "call_id" in message:
        return [message["call_id"]]
    return [
        *(call["id"] for call in message.get("tool_calls") or []),
        *(block["id"] for block in blocks(message) if block.get("type") == "tool_use"),
        *(block["function_call"]["id"] for block in blocks(message) if "function_call" in block),
    ]


def answers_in(message):
    if message.get("role") == "tool":
        return [message["tool_call_id"]]
    if message.get("type", "").endswith("_output"):
        return [message["call_id"]]
    return [
        *(block["tool_use_id"] for block in blocks(message) if block.get("type") == "tool_result"),
        *(block["function_response"]["id"] for block in blocks(message) if "function_response" in block),
    ]


def assert_a_model_accepts(messages):
    """Promise 3. Only the newest calls may be open."""
    waiting = []
    for position, message in enumerate(messages):
        where = f"at {position} of {messages}"
        later = messages[position + 1 :]
        if answers := answers_in(message):
            for answer in answers:
                assert answer in waiting, f"a result without its call {where}"
                waiting.remove(answer)
            kinds = [block.get("type") == "tool_result" for block in blocks(message)]
            if any(kinds):
                assert kinds == sorted(kinds, reverse=True), f"text before a result {where}"
                assert not (waiting and later), f"results spread over messages {where}"
            continue
        same_response = "type" in message and message.get("role") != "user"
        bookkeeping = "author" in message and not blocks(message)
        assert not waiting or same_response or bookkeeping, f"a call without its result {where}"
        waiting += calls_in(message)
        if message.get("type") == "reasoning":
            following = later[0] if later else {}
            follows = following.get("role") == "assistant" or following.get("type") == "reasoning"
            assert follows or calls_in(following), f"reasoning without what follows it {where}"


def seqs(span):
    return set(range(span["from_seq"], span["to_seq"] + 1)) if span else set()


def omitted(context, *reasons):
    return {seq for gap in context["omitted"] if not reasons or gap["reason"] in reasons for seq in seqs(gap)}


def assert_no_gap(context, written):
    """Promise 2, for a log that holds `written`."""
    assert context["last_seq"] == len(written)
    named, pinned = omitted(context), set(context["pinned"])
    verbatim = sorted(seqs(context["recent"]) - named - pinned)
    missing = set(range(1, len(written) + 1)) - {*verbatim} - pinned - named - seqs(context["summary"])
    assert not missing, f"nothing accounts for {sorted(missing)}"
    remaining = iter(context["messages"])
    for seq in verbatim:
        assert written[seq - 1] in remaining, f"message {seq} is missing or out of order"
    for seq in pinned - named:
        assert written[seq - 1] in context["messages"], f"pinned message {seq} is missing"
    if summary := context["summary"]:
        assert any(summary["text"] in _text(message) for message in context["messages"])


def assert_sound(context, written):
    assert_a_model_accepts(context["messages"])
    assert_no_gap(context, written)


def _text(message):
    content = message.get("content")
    return (
        content if isinstance(content, str) else "".join(block.get("text", "") for block in blocks(message))
    )
