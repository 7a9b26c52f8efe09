"""Messages as plain text."""

from conversations import shapes
from conversations.context.parts import Context
from conversations.shapes import Reading


def as_text(context: Context) -> str:
    lines = (describe(shapes.read(shapes.parse(message))) for message in context.messages)
    return "\n\n".join(filter(None, lines))


def describe(reading: Reading) -> str:
    speaker = reading.role.capitalize() if reading.role != "tool" else "User"
    if reading.name:
        speaker += f" ({reading.name})"
    lines = [
        f"Tool result{f' ({result.name})' if result.name else ''}: {result.text}"
        for result in reading.results
    ]
    if text := " ".join(filter(None, [reading.text, *["[attachment]"] * reading.media])):
        lines.append(f"{speaker}: {text}")
    lines += [f"{speaker} called {call.name}({call.arguments})" for call in reading.calls]
    # Indented, so that a line inside a message cannot pass for another speaker's.
    return "\n".join(line.replace("\n", "\n  ") for line in lines)
