"""Markdown from conversations, as HTML that runs nothing, loads nothing and takes bounded time."""

import re
from collections.abc import Sequence
from typing import Any

from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.token import Token

# The parser's time goes with these characters, and on crafted input grows faster than their number.
MARKUP = re.compile(r"[*_`~\[\]|#>\\]|^\s{0,8}(?:[-+]|\d{1,9}[.)])\s", re.MULTILINE)
PUNCTUATION = re.compile(r"[!$%&+:<=@^{}-]")  # the parser stops to look at these too
PAGE_ALLOWANCE = 1500
MESSAGE_ALLOWANCE = 5000  # for a message that is fetched by itself
BRACKET_COST = 10


class Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("http://", "https://", "mailto:"))


def _image(renderer: Any, tokens: Sequence[Token], at: int, *_: Any) -> str:
    return format_html('<span class="tag">Image not loaded: {}</span>', tokens[at].content or "untitled")


def _link(renderer: Any, tokens: Sequence[Token], at: int, *_: Any) -> str:
    href = tokens[at].attrs["href"]
    return format_html('<a href="{0}" title="{0}" rel="noopener noreferrer nofollow">', href)


def _cell(renderer: Any, tokens: Sequence[Token], at: int, *_: Any) -> str:
    """Aligned by class, since the content security policy allows no inline style."""
    alignment = str(tokens[at].attrs.get("style", "")).removeprefix("text-align:")
    return f'<{tokens[at].tag} class="{alignment}">'


parser = Parser("js-default", {"breaks": True, "maxNesting": 10}).disable("reference")
parser.add_render_rule("image", _image)
parser.add_render_rule("link_open", _link)
parser.add_render_rule("th_open", _cell)
parser.add_render_rule("td_open", _cell)
# A message's headings are no part of the page's outline.
parser.add_render_rule("heading_open", lambda *_: '<p class="heading">')
parser.add_render_rule("heading_close", lambda *_: "</p>")


class Markdown:
    """Renders one page's texts. What would cost more than the page has left is shown as plain text."""

    def __init__(self, allowance: int = PAGE_ALLOWANCE) -> None:
        self.left = allowance
        self.put_off = False  # the last text was left plain, though a request of its own could render it

    def __call__(self, text: str) -> SafeString:
        cost = _cost(text)
        self.put_off = self.left < cost <= MESSAGE_ALLOWANCE
        if not 0 < cost <= self.left:
            return mark_safe(f'<p class="plain">{escape(text)}</p>')
        self.left -= cost
        return mark_safe(parser.render(text))


def _cost(text: str) -> int:
    marks = len(MARKUP.findall(text))
    if not marks:
        return 0
    lines = text.replace("\r", "\n").split("\n")
    # A table fills every short row up to its widest.
    cells = max(line.count("|") for line in lines) * len(lines) // 2
    marks += len(PUNCTUATION.findall(text)) // 4
    return marks + 2 * len(lines) + cells + BRACKET_COST * text.count("[") + len(text) // 25
