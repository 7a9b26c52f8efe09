import time
from collections.abc import Iterable
from datetime import UTC, datetime

from django import template
from django.utils.html import format_html

from console.icons import ICONS
from console.navigation import menu_for
from conversations.records import Segment

register = template.Library()

UNITS = (("year", 365 * 86400), ("month", 30 * 86400), ("day", 86400), ("hour", 3600), ("minute", 60))
SVG = {
    name: format_html('<svg class="icon" viewBox="0 0 20 20" aria-hidden="true"><path d="{}"/></svg>', path)
    for name, path in ICONS.items()
}


@register.simple_tag
def icon(name: str) -> str:
    return SVG[name]


@register.simple_tag(takes_context=True)
def navigation(context: template.Context) -> list[list[tuple[str, str, str, bool]]]:
    return menu_for(context["request"])


@register.filter
def number(value: int | None) -> str:
    return f"{value or 0:,}"


@register.filter
def compact(value: int | None) -> str:
    for suffix, size in (("B", 10**9), ("M", 10**6), ("k", 10**3)):
        if value and abs(value) >= max(size, 10_000):
            return f"{value / size:.1f}".removesuffix(".0") + suffix
    return number(value)


@register.filter
def counted(value: int | None, noun: str) -> str:
    """`noun` is a singular, or a singular and a plural with a comma between them."""
    one, _, many = noun.partition(",")
    return f"{number(value)} {one if value == 1 else many or one + 's'}"


@register.filter
def span(seconds: float) -> str:
    for unit, size in (*UNITS, ("second", 1)):
        if seconds >= size:
            return counted(int(seconds // size), unit)
    return f"{max(round(seconds * 1000), 1)} ms"


@register.filter
def ago(when: datetime | float | None) -> str:
    if not when:
        return "never"
    moment = when if isinstance(when, datetime) else datetime.fromtimestamp(when, UTC)
    passed = time.time() - moment.timestamp()
    words = "just now" if -1 < passed < 60 else f"{span(passed)} ago" if passed > 0 else f"in {span(-passed)}"
    stamp = moment.isoformat(timespec="seconds")
    return format_html(
        '<time datetime="{}" title="{} UTC">{}</time>', stamp, stamp[:19].replace("T", " "), words
    )


@register.filter
def covered(segment: Segment) -> int:
    return segment.to_seq - segment.from_seq + 1


@register.filter
def names(records: Iterable[object]) -> str:
    found = [str(record) for record in records]
    more = f" and {len(found) - 3} more" if len(found) > 3 else ""
    return ", ".join(found[:3]) + more or "None"


@register.filter
def dotted(scope: dict[str, str]) -> str:
    # Not `scope.values` in a template, which a parameter of that name would shadow.
    return " · ".join(scope.values())


@register.filter
def shortly_before(seq: int) -> int:
    """Where a page should start to show a message with what led up to it."""
    return max(seq - 3, 0)
