"""Finds exact values in running text, and labels each with the words before it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from conversations.shapes.reading import without_base64

MAX_TEXT = 48_000
MAX_LABEL = 40

# Scripts written without spaces, whose letters end a value just as a space does.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
LETTER = rf"[^\W_{UNSPACED}]"
WORD = rf"[^\W{UNSPACED}]"
NUMBER = r"\d{1,15}(?:[.,'\u00a0\u202f]\d{1,3}){0,5}"
SIGN = "[$€£¥￥₹₩₽₺₪฿₫]"
CURRENCY = "USD|EUR|GBP|JPY|CNY|RMB|CHF|CAD|AUD|INR|BRL|MXN|SEK|NOK|DKK|PLN|KRW|RUB"
UNIT = (
    rf"(?i:{CURRENCY}|dollars?|d[oó]lares|euros?|pounds?|cents?|yen|yuan|rupees?|pesos?|reais|francs?|kr|zł"
    r"|руб\w{0,3}|percent|per cent)(?![a-z])|[万萬亿億千만]?(?:美元|欧元|元|円|块|원|ドル)"
    "|%|บาท|रुपये|ريال|درهم"
)
SCALE = r"(?: ?(?i:thousand|million|billion|trillion|bn|k|m)\b)?"
SPELLED = (
    "(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
    "|(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty"
    "|hundred|thousand|[mb]illion)"
)
MONTH = (
    "(?:Jan(?:uary|uar|vier)?|Feb(?:ruary|ruar)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?"
    "|Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?|März|Mai|Ju[nl]i|Oktober|Dezember"
    "|janvier|février|mars|avril|mai|juin|juillet|août|septembre|octobre|novembre|décembre"
    "|enero|febrero|marzo|abril|mayo|junio|julio|agosto|septiembre|octubre|noviembre|diciembre"
    "|janeiro|fevereiro|março|maio|junho|julho|setembro|outubro|novembro|dezembro"
    "|gennaio|febbraio|aprile|maggio|giugno|luglio|settembre|ottobre|dicembre"
    "|января|февраля|марта|апреля|мая|июня|июля|августа|сентября|октября|ноября|декабря)"
)
DAY = r"\d\d?(?:st|nd|rd|th|er)?"
STREET = (
    "Street|St|Avenue|Ave|Road|Rd|Lane|Ln|Drive|Dr|Boulevard|Blvd|Way|Court|Ct|Place|Square|Terrace|Parkway"
)
NAME = r"[A-ZÀ-Þ](?:[^\W\d_]|['’-]){1,24}"
HOST = "[a-zA-Z0-9-]"
TOWN = rf"(?:,? \d{{4,5}} {NAME})?"

# The first kind that matches wins. Every repeat is bounded, which keeps the search linear.
KINDS = {
    "link": r"(?:[a-z]{2,10}://|www\.)[^\s<>\"`\\\x00-\x1f\u3000-\u303f\uff00-\uffef]{2,500}",
    "email": rf"{WORD}(?:{WORD}|[.+'-]){{0,63}}@{LETTER}{HOST}{{0,62}}(?:\.{HOST}{{1,63}}){{1,5}}",
    "address": (
        rf"\d{{1,5}}[A-Z]? (?:(?:{NAME}|\d{{1,3}}(?:st|nd|rd|th)) ){{1,3}}(?:{STREET})\b"
        r"(?:,? (?:Suite|Apt\.?|Apartment|Unit|Floor) \w{1,6})?"
        rf"(?:, {NAME}(?: {NAME})?\b(?!['’])){{0,3}}"
        rf"(?:,? (?:\d{{5}}(?:-\d{{4}})?|[A-Z]\w{{1,3}} \d[A-Z]{{2}})\b)?"
        rf"|\d{{1,4}},? (?i:rue|avenue|boulevard|chemin|quai) (?:[a-z]{{2,3}} |[dl]['’]){{0,2}}{NAME}{TOWN}"
        rf"|(?:Calle|Avenida|Plaza|Via|Viale|Piazza|Rua) (?:[a-z]{{2,5}} ){{0,2}}"
        rf"{NAME}(?: {NAME})?,? \d{{1,4}}\b{TOWN}"
        rf"|{NAME}(?:(?:stra| Stra)(?:ß|ss)e|str\.|weg|platz|gasse|allee|straat|gatan)"
        rf" \d{{1,4}}[a-z]?\b{TOWN}"
    ),
    "time": (
        r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?(?:Z|[+-]\d\d:?\d\d)?"
        rf"|\d\d?(?:[:：]\d\d){{1,2}}(?:\+\d\b)?(?: ?[APap][Mm]\b)?(?!{WORD}|:\w)|\d\d? ?[APap][Mm]\b"
    ),
    "date": (
        rf"(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{{4}}|\d\d?/\d\d?/\d\d)(?![-/.]?{WORD})"
        r"|(?:\d{4} ?[年년] ?)?\d\d? ?[月월] ?\d\d? ?[日号일]|\d{4}年(?:\d\d?月)?"
        rf"|{DAY}\.? (?:of |de )?{MONTH}\b(?:,? (?:de )?\d{{4}}\b)?"
        rf"|{MONTH}\.? (?:{DAY}\b(?:,? \d{{4}}\b)?|\d{{4}}\b)"
    ),
    "amount": (
        rf"-?(?:[A-Z]{{0,2}}{SIGN}|{CURRENCY}) ?{NUMBER}{SCALE}"
        rf"|-?(?:\d{{1,3}}(?: \d{{3}}){{1,4}}(?:[.,]\d\d?)?|{NUMBER}){SCALE} ?(?:{UNIT}|{SIGN}(?!\d))"
        rf"|{SPELLED}(?:[ -](?:and |point )?{SPELLED}){{0,6}} (?:{UNIT})"
    ),
    "phone": (
        r"(?:\+\d{1,3}[ .-]?(?:\(\d{1,4}\) ?)?\d{1,4}(?:[ .-]?\d{2,4}){2,4}|\(\d{2,4}\) ?\d{3,4}[ -]?\d{4}"
        rf"|(?:0\d{{1,3}}|\d{{3}})[ -]\d{{3,4}}[ -]\d{{4}}|0\d{{2,3}}-\d{{7,8}}"
        rf"|0\d(?: \d\d){{4}})(?!-?{WORD})"
    ),
    "path": (
        r"(?:~?/|\.\.?/)?(?:[a-zA-Z0-9_.-]{1,60}+/){0,12}[a-zA-Z_][a-zA-Z0-9_-]{1,60}+(?:\.[a-z]{2,20}+){0,3}"
        rf"\.[a-z]{{2,4}}(?:/[a-zA-Z0-9_-]{{1,60}}+){{0,8}}(?!{WORD}|\()"
    ),
    "id": (
        r"[A-Z]{2}\d\d(?: [A-Z\d]{4}){3,7}(?: \d{1,3}\b)?"
        rf"|[#/]?(?=(?:{WORD}|[-./:+=]){{0,80}}?\d){WORD}{{1,128}}+"
        rf"(?:(?:[-./:+=]|,(?=\d{{3}}\b)(?<=\d,)(?<!\w{{4}},))"
        rf"{WORD}{{1,128}}+){{0,16}}"
    ),
    "letters": rf"(?:[A-Z]{{5,12}}|[a-zA-Z]{{1,30}}(?:_[a-zA-Z]{{1,30}}){{1,5}})(?!{WORD})",
}
VALUE = re.compile(rf"(?<!{WORD})(?:" + "|".join(f"(?P<{kind}>{rule})" for kind, rule in KINDS.items()) + ")")
UNSPACED_ADDRESS = re.compile(
    r"(?:(?![是在为的于は])[\u4e00-\u9fff]){2,24}(?:[路街道巷里村]|胡同)[\u4e00-\u9fff]{0,3}\d{1,5}[号號]"
    r"|(?:(?![是在为的于])[\u4e00-\u9fff]){2,6}市[\u4e00-\u9fff]{1,4}区[\u4e00-\u9fff]{1,10}(?:[路街]|胡同)"
    r"|[\u4e00-\u9fff]{2,3}[都道府県][\u4e00-\u9fff]{2,14}\d{1,2}(?:丁目|-)\d{1,3}(?:[-番]\d{1,3}号?)?"
)
SIGNAL = re.compile(r"[\d@_区]|://|\.[a-z]{2}|[A-Z]{5}| (?:[Ee]uro|dollar|pound|per ?cent)")
QUANTITY = re.compile(
    r"\d{1,4}(?:[-/]\d{1,2})?|\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d+\.\d+"
    r"|\d{1,5}(?:\.\d{1,3})?(?:-?[a-z]{1,8}|[KMGT]i?B|mAh|[kMG]?Hz|MP|[KLVW])"
)
NAMES_A_CODE = re.compile(
    r"(?i)(?<![a-z])(?:ids?|codes?|numbers?|no|ref|reference|key|token|pin|sku|zip|coupon|voucher|ticket|order"
    r"|user(?:name)?|login|handle"
    r"|reservations?|booking|confirmation|account|invoice|room|port|c[oó]digo|n[uú]m[eé]ro|код|номер)$"
    r"|(?:nummer|[号码號碼]|コード|번호)$"
)
LIST_GAP = re.compile(r"[\s,/&、，*\"'`]{0,6}(?:[a-z]{1,3} |[和或と])?[*\"'`]{0,2}")
CLAUSE_END = re.compile(r"[.!?;,]\s|[\n।؟،。！？；，、|{}\[\]]")
LABEL_WORD = re.compile(r"[^\W\d_](?:['’-]?[\w\u0900-\u0963\u0970-\u0e4e])*")
UNSPACED_COPULA = re.compile(r"^(?:我的|它的|私の)|(?:就是|是|为|在|は|が|を|는|은)$")
SMALL_WORDS = frozenset(
    """a an the my your our his her their its it it's that that's this these those is are was were be been am
    i i'm i'd i've we you they he she and or but so as of to for with at in on by from also here here's there
    have has had will would should could can yes sure ok okay please just
    actually now about around approximately only still me which um uh ist sind lautet
    mein meine der die das und est sont mon ma le la les et de du es son mi el los y è é il
    meu minha o это мой""".split()  # noqa: SIM905
)


class Found(NamedTuple):
    kind: str
    label: str
    value: str
    keyed: bool = False
    about: str = ""


def find(text: str) -> Iterator[Found]:
    for line in _telling_lines(text):
        if not line.isascii():
            yield from (Found("address", "address", match[0]) for match in UNSPACED_ADDRESS.finditer(line))
        yield from _in_line(line)


def _telling_lines(text: str) -> Iterator[str]:
    """The lines that may hold a value. Of a huge text, the first and last such stretches."""
    if len(text) > MAX_TEXT:
        ending = text[-MAX_TEXT // 4 :].partition(" ")[2]
        text = "\n".join([*_stretches(text, len(text) - len(ending)), ending])
    return filter(SIGNAL.search, without_base64(text).splitlines())


def _stretches(text: str, stop: int) -> Iterator[str]:
    end, room = 0, MAX_TEXT
    while room > 0 and (signal := SIGNAL.search(text, end, stop)):
        # Cuts fall on spaces where there are any, since half an id is worse than none.
        start = max(end, signal.start() - 120)
        start = max(start, text.find(" ", start, signal.start() - 60)) if start > end else start
        end = text.find(" ", signal.end() + 600, signal.end() + 1200)
        end = min(stop, end if end > 0 else signal.end() + 1200)
        room -= end - start
        yield text[start:end]


def _in_line(line: str) -> Iterator[Found]:
    last, end = Found("", "", ""), 0
    for match in VALUE.finditer(line):
        kind, value = match.lastgroup or "", match[0]
        before = line[max(end, match.start() - 60) : match.start()]
        label = _label(before, cut=match.start() - 60 > end)
        if not label and last.kind == kind and LIST_GAP.fullmatch(before):
            label = last.label  # the next item of a list
        if kind == "link":
            value = _trimmed_link(value)
        if settled := _settle(kind, label, value):
            last, end = Found(kind, label, value), match.end()
            yield Found(settled, label or settled, value)


def _settle(kind: str, label: str, value: str) -> str:
    """Tells a code from a plain number or a shouted word. Blank if it is not worth keeping."""
    if kind == "letters":
        return "id" if NAMES_A_CODE.search(label) else ""
    if kind != "id":
        return kind
    if len(value) > 3 and not QUANTITY.fullmatch(value):
        return "id"
    if len(value) > 1 and NAMES_A_CODE.search(label):
        return "id"
    return "number" if len(value) > 2 and label and not value.endswith(("st", "nd", "rd", "th")) else ""


def _label(before: str, cut: bool) -> str:
    clauses = CLAUSE_END.split(before)
    words = LABEL_WORD.findall(clauses[-1])[cut and len(clauses) == 1 and " " in before :]
    while words and words[-1].lower() in SMALL_WORDS:
        words.pop()
    kept: list[str] = []
    for word in reversed(words[-3:]):
        if word.lower() in SMALL_WORDS:
            break
        kept.insert(0, word)
    label = " ".join(kept)
    if not label.isascii() and re.search(f"[{UNSPACED}]", label):
        return UNSPACED_COPULA.sub("", label)[-12:]
    return label[-MAX_LABEL:].lower()


def _trimmed_link(link: str) -> str:
    link = link.partition("](")[0].rstrip(".,;:!?*'")
    while link[-1] in ")]}" and link.count(link[-1]) > link.count("([{"[")]}".index(link[-1])]):
        link = link[:-1].rstrip(".,;:!?*'")
    return link
