"""A caller's chat request. Every part of it stays the JSON text that was sent."""

from collections.abc import Iterator, Sequence

import msgspec
from django.conf import settings

from conversations import shapes
from conversations.shapes import chat
from gateway import likeness
from gateway.likeness import Likeness
from spaces import payloads
from spaces.errors import invalid, too_large


class _Message(msgspec.Struct, gc=False):
    role: str


class Dialogue:
    """The messages that belong in the log. Only those that a comparison reaches are ever parsed."""

    def __init__(self) -> None:
        self.messages: list[msgspec.Raw] = []
        self.roles: list[str] = []
        self._likenesses: dict[int, Likeness] = {}

    def __len__(self) -> int:
        return len(self.messages)

    def likeness(self, index: int) -> Likeness:
        if index not in self._likenesses:
            try:
                self._likenesses[index] = likeness.of_message(self.messages[index])
            except msgspec.DecodeError as error:
                raise invalid(f"A message cannot be read: {error}.", "messages") from None
        return self._likenesses[index]

    def is_like(self, index: int, stored: Likeness) -> bool:
        return self.roles[index] == stored.role and stored.fits(self.likeness(index))


class ChatRequest:
    def __init__(self, body: bytes) -> None:
        self.parameters = payloads.decode(body or b"{}", dict[str, msgspec.Raw], envelope=2)
        self.dialogue = Dialogue()
        self.prompt: list[msgspec.Raw] = []  # the system messages before any other
        self._reminders: list[tuple[int, msgspec.Raw]] = []  # the later ones, and the inputs before each
        self._inputs = 0
        self._sort(self._messages())

    @property
    def streams(self) -> bool:
        return bytes(self.parameters.get("stream", b"")) == b"true"

    def forwarded(self, context: Sequence[msgspec.Raw], default_model: str) -> bytes:
        """The request for the provider: the caller's system messages around the context."""
        parameters: dict[str, object] = {**self.parameters, "messages": self._with_system_messages(context)}
        if default_model:
            parameters.setdefault("model", default_model)
        return msgspec.json.encode(parameters)

    def _messages(self) -> Iterator[tuple[_Message, msgspec.Raw]]:
        text, most = self.parameters.get("messages", b"[]"), settings.MAX_PROXY_MESSAGES
        try:
            messages = msgspec.json.decode(text, type=list[msgspec.Raw])
            if len(messages) > most:
                raise too_large(
                    f"A request holds at most {most} messages. Send only the new ones.", "messages"
                )
            heads = msgspec.json.decode(text, type=list[_Message])
        except msgspec.DecodeError as error:
            raise invalid(f"messages must be a list of chat messages: {error}.", "messages") from None
        if not messages:
            raise invalid("messages is missing or empty. Send at least one message.", "messages")
        return zip(heads, messages, strict=True)

    def _sort(self, messages: Iterator[tuple[_Message, msgspec.Raw]]) -> None:
        for index, (head, raw) in enumerate(messages):
            role = chat.ROLES.get(head.role)
            if role is None:
                raise invalid(f"messages[{index}] needs a role: {', '.join(chat.ROLES)}.", "messages")
            if role != "system":
                self.dialogue.messages.append(raw)
                self.dialogue.roles.append(role)
                self._inputs += role == "user"
            elif self.dialogue:
                self._reminders.append((self._inputs, raw))
            else:
                self.prompt.append(raw)

    def _with_system_messages(self, context: Sequence[msgspec.Raw]) -> list[msgspec.Raw]:
        """A later system message keeps its distance from the end, in inputs, so it never parts a call
        from its results."""
        if not self._reminders:
            return [*self.prompt, *context]
        inputs = [index for index, raw in enumerate(context) if _is_input(raw)]
        placed: list[tuple[int, int, msgspec.Raw]] = [(index, 1, raw) for index, raw in enumerate(context)]
        for before, raw in self._reminders:
            after = self._inputs - before
            placed.append(
                (len(context) if not after else inputs[-after] if after <= len(inputs) else 0, 0, raw)
            )
        return [*self.prompt, *(raw for *_, raw in sorted(placed, key=lambda place: place[:2]))]


def _is_input(message: msgspec.Raw) -> bool:
    return shapes.parse(message).get("role") == "user"
