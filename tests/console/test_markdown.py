from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from console.markdown import Markdown

TAGS = {"p", "br", "em", "strong", "s", "code", "pre", "a", "ul", "ol", "li", "blockquote", "hr", "span"}
TAGS |= {"table", "thead", "tbody", "tr", "th", "td"}
PIECES = [
    *("<script>", "</p>", "<img src=x onerror=f()>", '"', "'", "&#x6a;", "\n", "\n\n", " ", "text"),
    *("[a]", "![a]", "(", ")", "<", ">", "javascript:f()", "//example.com", "https://example.com/", "data:x"),
    *("*", "**", "`", "```", "# ", "- ", "1. ", "|a|b|\n|:-|-:|\n", "|", "\\", "[a]: "),
]


class Checker(HTMLParser):
    def handle_starttag(self, tag, attrs):
        assert tag in TAGS
        for name, value in attrs:
            assert name in ("href", "title", "rel", "class", "start")
            assert name != "href" or value.startswith(("http://", "https://", "mailto:"))


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=16).map("".join))
def test_no_text_becomes_an_element_that_runs_or_loads_anything(text):
    Checker().feed(Markdown()(text))


def test_ordinary_markdown_is_rendered():
    html = Markdown()("**Total**\n\n| a |\n|--:|\n| `1` |\n\n- [docs](https://example.com)")
    assert "<strong>Total</strong>" in html
    assert '<td class="right"><code>1</code>' in html
    assert '<a href="https://example.com"' in html


@pytest.mark.parametrize(
    "text",
    ["[" * 4000, "*a" * 4000, ">" * 4000, "|a" * 100 + "\n" + "|-" * 100 + "\na" * 100, "- a\r" * 2000],
)
def test_markdown_that_would_be_slow_is_shown_as_plain_text(text):
    assert Markdown()(text).startswith('<p class="plain">')


def test_a_page_stops_rendering_once_its_allowance_is_spent():
    markdown = Markdown()
    rendered = ["<em>" in markdown("*a* " * 100) for _ in range(100)]
    assert rendered[0] and not rendered[-1]
