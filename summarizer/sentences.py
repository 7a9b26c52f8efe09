"""Splits text into sentences in any script, and judges how much each one tells."""

import re
from typing import Any

import msgspec

from conversations.facts.prose import SMALL_WORDS, UNSPACED
from conversations.shapes import Call
from conversations.shapes.reading import as_object, without_base64

MAX_TEXT = 12_000  # characters read of one message: its start and its end
MAX_SENTENCE = 500

UNPRINTABLE = re.compile(r"[\x00-\x08\x0e-\x1f\x7f\ud800-\udfff]")
BOUNDARY = re.compile(
    r"(?<=[.!?…؟।])(?<!\b[A-Z]\.)(?<!\b(?:Mr|Ms|Dr|St|No|Nr|vs)\.)(?<!\bMrs\.)(?<!\.[a-z]\.)(?<!\b\d\.)\s+"
    r"|(?<=[。！？])(?![”」』）。！？])"
)
MARKUP = re.compile(r"^\s{0,12}(?:[-*•>]|#{1,6}|\d\d?[.)])\s+|\*\*|```\w*")
HESITATION = re.compile(r"\{[a-z]{3,14}\} ?|\b(?:[Uu]h|[Uu]hm|[Mm]m(?:-hmm)?|[Hh]mm)\b ?[,.]? ?")
TERM = re.compile(rf"[{UNSPACED}]+|(?:[^\W{UNSPACED}]|[\u0900-\u0dff'’])+")
UNSPACED_RUN = re.compile(f"[{UNSPACED}]")
COMMON = SMALL_WORDS | frozenset(
    """yeah well like know think mean really right then than what when how who do does did not don't about if
    me us them all any some one very thing things get got going gonna maybe kind sort something because more
    you're we're i'll we'll let let's now thank thanks hi hello help great good much need want""".split()  # noqa: SIM905
)

CHANGE = re.compile(
    r"\b(?:actually|instead|rather|no longer|never mind|second thought|my mind|correction|scratch that"
    r"|stattdessen|doch|lieber|plutôt|finalement|en vez|en lugar|mejor|invece|na verdade|вместо"
    r"|передумал)|改成|改为|改到|换成|算了|不要了|其实|やっぱり|代わりに|変更|대신"
)
DECISION = re.compile(
    r"\b(?:decid|decision|agree|confirmed|go with|go ahead|proceed with|let's|we will|we'll|i'll take|chose"
    r"|approved|cancel|booked|successfully|has been|have been|cannot|can't|unable|must|deadline|failed|error"
    r"|entschied|beschlossen|décid|convenu|acord|решил|договорил)"
    r"|决定|同意|确定|确认|取消|決定|決め|결정"
)
REQUEST = re.compile(
    r"\b(?:i (?:need|want|would like|prefer|am|have|live|work)|i'd (?:like|prefer)|i'm|my |please|remember"
    r"|never|always|allerg|ich (?:möchte|will|brauche|bin)|bitte|je (?:veux|voudrais|suis)|quiero"
    r"|necesito|vorrei|quero|хочу|нужно)"
    r"|我想|我要|我叫|请|记住|たい|ください|싶"
)
COURTESY = re.compile(
    r"\b(?:thank|you're welcome|anything else|feel free|let me know|happy to|glad to"
    r"|have a (?:great|nice|good)|further assist|can help|no worries|assist you|apologi|could you please"
    r"|please provide|danke|merci|gracias|спасибо)|谢谢|不客气|^[你您]好|^好的|ありがとう"
)
LOOKS_ONLY = re.compile(r"(?i)get|list|search|find|read|look|fetch|query|think|calc|view|check")
DIGIT = re.compile(r"\d")


def printable(text: str) -> str:
    return UNPRINTABLE.sub("", text)


def one_line(text: str, longest: int) -> str:
    line = " ".join(printable(without_base64(text[: longest + 300])).split())
    return line if len(line) <= longest else (line[:longest].rpartition(" ")[0] or line[:longest]) + "…"


def split(text: str) -> list[str]:
    if len(text) > MAX_TEXT:
        text = f"{text[: MAX_TEXT * 2 // 3]}…\n…{text[-MAX_TEXT // 3 :]}"
    found = []
    for row in _rows(HESITATION.sub("", printable(without_base64(text)))):
        found += [one_line(part, MAX_SENTENCE) for part in BOUNDARY.split(row) if part.strip(" .,-|")]
    return found


def _rows(text: str) -> list[str]:
    """Lines without their markup. Short list items are joined, as "Price: $120" says nothing alone."""
    rows: list[str] = []
    for raw in text.splitlines():
        row = re.sub(r" (?=[,.?!](?: |$))", "", MARKUP.sub("", raw).strip())
        continues = rows and raw.lstrip()[:2] in ("- ", "* ", "• ") and rows[-1][-1] not in ".!?。"
        if continues and row and len(rows[-1]) + len(row) < 200:
            rows[-1] += (" " if rows[-1][-1] in ":：" else ", ") + row
        elif row:
            rows.append(row)
    return rows


def terms(sentence: str) -> frozenset[str]:
    """Its content words, cut to a rough stem; pairs of characters where a script has no spaces."""
    found: set[str] = set()
    for word in TERM.findall(sentence.lower()):
        if UNSPACED_RUN.match(word):
            found.update(word[start : start + 2] for start in range(len(word) - 1))
        elif word not in COMMON:
            found.add(word[:6] if word.isalpha() else word)
    return frozenset(found)


def weight(sentence: str) -> float:
    lower = sentence.lower().replace("’", "'")
    value = 1.25 if DIGIT.search(lower) else 1.0
    if CHANGE.search(lower):
        value *= 2.2
    elif DECISION.search(lower):
        value *= 1.7
    elif COURTESY.search(lower):
        value *= 0.3
    return value * (0.7 if lower[-1:] in "?？:：" else 1)


def is_personal(sentence: str) -> bool:
    """Whether its speaker asks for something, or tells of themselves."""
    return bool(REQUEST.search(sentence.lower().replace("’", "'")))


def call_weight(text: str) -> float:
    """A call that changes something matters more than one that looks something up."""
    return 0.6 if LOOKS_ONLY.match(text) else 2.5


def call(made: Call) -> str:
    arguments = as_object(made.arguments[:MAX_TEXT]) if made.arguments else {}
    values = [_brief(value) for value in list(arguments.values())[:5]]
    return f"{one_line(made.name, 60)}({one_line(', '.join(filter(None, values)), 90)})".replace("; ", ", ")


def outcome(text: str) -> str:
    """A result in a few words. The values in a large one are left to the exact facts."""
    if text.lstrip()[:1] not in ("{", "[") or len(text) <= 60:
        return one_line(text, 100).replace("; ", ", ")
    try:
        result = msgspec.json.decode(text[: MAX_TEXT * 8])
    except (msgspec.DecodeError, RecursionError):
        return ""
    if isinstance(result, list):
        return f"{len(result)} result{'s' * (len(result) != 1)}"
    told = [_brief(result[key]) for key in ("error", "status", "result", "message") if key in result]
    return ", ".join(filter(None, told)).replace("; ", ", ")


def _brief(value: Any) -> str:
    return "" if value is None or isinstance(value, dict | list) else one_line(str(value), 60)
