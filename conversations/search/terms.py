"""Turns text into words, and words into the numbers that the index holds."""

import re
import threading
import unicodedata
from zlib import crc32

import Stemmer

from conversations.search import lexicon
from conversations.search.layout import PAGES

# Scripts written without spaces between words: Thai, Lao, Burmese, Khmer, kana and Han. Hangul has
# spaces, but its particles are joined to the word.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7a3"
    "\U00020000-\U0003134f"
)
INDIC = "\u0900-\u0963\u0966-\u0dff"  # `\w` leaves out their vowel signs, and would cut words into letters
EMOJI = "\u2600-\u27bf\U0001f300-\U0001faff"

RUN = re.compile(f"[{UNSPACED}]+")
WORD = re.compile(f"(?:[^\\W_]|[{INDIC}])+|[{EMOJI}]")
ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u00ad\u200c\u200d]")
CLITIC = re.compile(r"(?<=\w)(?:n't|'(?:s|m|d|re|ve|ll))\b")
PLAIN = str.maketrans({"’": "'", "ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
SPACED = bytes(byte if chr(byte).isalnum() else 32 for byte in range(256))

# A term is 40 bits: its page (8), the rest of its family (24), and which member of the family it is (8).
# A family is the words that begin alike, which joins the inflections that the English stemmer does not know.
FAMILY_LETTERS = 5
STOP_PAGES = 16  # the commonest words have pages of their own, so that looking up others never loads them

_local = threading.local()


def words(text: str) -> list[str]:
    """The words of `text` without case or accents. Unspaced scripts give each character and each pair."""
    if not text.isascii():
        text = ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold()).translate(PLAIN)
    text = text.lower()
    if "'" in text:
        text = CLITIC.sub("", text)
    if text.isascii():
        return text.encode().translate(SPACED).decode().split()
    text = unicodedata.normalize("NFC", text)
    found = WORD.findall(RUN.sub(" ", text))
    for run in RUN.findall(text):
        found += run
        found += map(str.__add__, run, run[1:])
    return found


def is_stop(word: str) -> bool:
    return word in lexicon.STOP or (len(word) == 1 and "ぁ" <= word <= "ん")


def term(word: str) -> int:
    if is_stop(word):
        digest = crc32(word.encode())
        return digest % STOP_PAGES << 32 | digest
    stem = _stem(word) if word.isalpha() else word
    family = crc32((stem[:FAMILY_LETTERS] if stem.isalpha() else stem).encode())
    page = STOP_PAGES + (family >> 16) % (PAGES - STOP_PAGES)
    return page << 32 | (family & 0xFFFFFF) << 8 | crc32(stem[::-1].encode()) & 0xFF


def page_of(term: int) -> int:
    return term >> 32


def _stem(word: str) -> str:
    if not hasattr(_local, "stemmer"):
        _local.stemmer = Stemmer.Stemmer("english", 0)  # one is not safe to share between threads
    return str(_local.stemmer.stemWord(lexicon.IRREGULAR.get(word, word)))
