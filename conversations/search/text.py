"""What search reads in a message: who speaks, and what they say."""

import re

from conversations.records import Entry
from conversations.shapes.reading import without_base64

# "Ada: ..." or "[9 May] Ms. Ada King (Chair): ...", as transcripts are written.
LABEL = re.compile(r"(?:\[[^\]\n]{1,40}\] ?)?([^\W\d_][\w .'’-]{0,48})(?:\([^\n:]{0,120}\))?(?:: |：)")
ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|[\\nrt])")
MAX_NAME = 100


def speaker_and_text(entry: Entry) -> tuple[str, str]:
    """The text includes the speaker's name, whether that came as `name` or as a label."""
    if entry.traits.redacted:
        return "", ""
    reading = entry.reading()
    text = reading.full_text()
    if len(text) > 256:
        text = without_base64(text)
    if reading.calls or reading.results or reading.role == "other":
        text = ESCAPE.sub(_unescaped, text)  # this is mostly JSON, in which 北京 may be written as escapes
    speaks = reading.role in ("user", "assistant")
    if reading.name and text:
        return reading.name[:MAX_NAME].partition("(")[0] if speaks else "", f"{reading.name} {text}"
    label = LABEL.match(reading.text) if speaks else None
    return label[1] if label else "", text


def _unescaped(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16)) if escape[1] else " "
