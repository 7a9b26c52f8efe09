"""The same moves in each of the four message shapes. Each function gives a list of messages."""

import itertools
import json
import random


class Chat:
    def system(self, text):
        return [{"role": "system", "content": text}]

    def user(self, text):
        return [{"role": "user", "content": text}]

    def say(self, text):
        return [{"role": "assistant", "content": text}]

    def call(self, *ids, arguments=None):
        function = {"name": "look_up", "arguments": json.dumps(arguments or {"what": "parcel"})}
        calls = [{"id": id, "type": "function", "function": function} for id in ids]
        return [{"role": "assistant", "content": None, "tool_calls": calls}]

    def answer(self, *ids, text="found"):
        return [{"role": "tool", "tool_call_id": id, "content": text} for id in ids]


class Responses(Chat):
    numbers = itertools.count()

    def think(self):
        return [{"type": "reasoning", "id": f"rs_{next(self.numbers)}", "summary": []}]

    def say(self, text):
        content = [{"type": "output_text", "text": text, "annotations": []}]
        return [*self.think(), {"type": "message", "id": "msg_1", "role": "assistant", "content": content}]

    def call(self, *ids, arguments=None):
        call = {"type": "function_call", "name": "look_up", "arguments": json.dumps(arguments or {})}
        return [*self.think(), *(call | {"call_id": id} for id in ids)]

    def answer(self, *ids, text="found"):
        return [{"type": "function_call_output", "call_id": id, "output": text} for id in ids]


class Anthropic(Chat):
    def call(self, *ids, arguments=None):
        uses = [{"type": "tool_use", "id": id, "name": "look_up", "input": arguments or {}} for id in ids]
        return [{"role": "assistant", "content": uses}]

    def answer(self, *ids, text="found"):
        results = [{"type": "tool_result", "tool_use_id": id, "content": text} for id in ids]
        return [{"role": "user", "content": results}]


class Adk:
    invocation = "invocation-1"

    def event(self, author, role, parts):
        content = {"role": role, "parts": parts}
        return [{"author": author, "invocation_id": self.invocation, "timestamp": 1.5, "content": content}]

    def system(self, text):
        return [{"author": "user", "invocation_id": "setup", "actions": {"state_delta": {"note": text}}}]

    def user(self, text):
        return self.event("user", "user", [{"text": text}])

    def say(self, text):
        return self.event("helper", "model", [{"text": text}])

    def call(self, *ids, arguments=None):
        calls = [{"function_call": {"id": id, "name": "look_up", "args": arguments or {}}} for id in ids]
        return self.event("helper", "model", calls)

    def answer(self, *ids, text="found"):
        results = [
            {"function_response": {"id": id, "name": "look_up", "response": {"r": text}}} for id in ids
        ]
        return self.event("helper", "user", results)


DIALECTS = {"chat": Chat(), "responses": Responses(), "anthropic": Anthropic(), "adk": Adk()}
WORDS = ["parcel", "depot", "late", "refund", "Tuesday", "van", "signed", "door", "label", "heavy"]


def generate(dialect, seed, turns, *, mishaps=True):
    """A conversation with tools. Mishaps are interrupted calls, stray results and huge messages."""
    chance = random.Random(seed)

    def text():
        length = 400 if mishaps and chance.random() < 0.04 else chance.randint(2, 25)
        return " ".join(chance.choices(WORDS, k=length)) + f" {chance.randrange(10**6)}."

    messages = dialect.system(text()) if chance.random() < 0.5 else []
    for _ in range(turns):
        messages += dialect.user(text())
        for _ in range(chance.choice([0, 0, 1, 1, 2, 6])):
            ids = chance.sample(["c1", "c2", "c3", "c4"], chance.randint(1, 3))
            messages += dialect.call(*ids, arguments={"query": text()})
            chance.shuffle(ids)
            batches = [ids]
            if mishaps and chance.random() < 0.3:
                batches = chance.choice([[], [ids[:1]], [["c9"], ids], [[id] for id in ids], [ids, ids]])
            messages += [message for batch in batches for message in dialect.answer(*batch, text=text())]
        if not mishaps or chance.random() < 0.9:
            messages += dialect.say(text())
        if mishaps and chance.random() < 0.08:
            messages += dialect.answer("c1", text=text())
    return messages
