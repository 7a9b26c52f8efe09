"""A space's Conversations tab. It only reads, so looking renews and changes nothing."""

from collections.abc import Callable
from typing import Any

import msgspec
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django_htmx.http import HttpResponseClientRefresh

from console import browsing, pages, panels, transcript
from console.browsing import Listing
from console.pages import page
from console.views import connecting
from conversations.records import Entry, Head
from conversations.stores import store_of
from spaces.responses import json_response

PANELS: dict[str, Callable[..., panels.Panel]] = {
    "overview": panels.overview,
    "context": panels.agent_view,
    "messages": panels.messages,
    "segment": panels.segment,
    "search": panels.found,
    "state": panels.belongings,
}


@page()
def tab(request: HttpRequest, slug: str) -> HttpResponse:
    """Opens on the newest conversation."""
    listing = browsing.listing(request, browsing.space_named(slug))
    if pages.polled(request) == "tab" and not listing.heads:
        return HttpResponse(status=204)
    return _show(request, listing, listing.heads[0] if listing.heads else None, "overview")


@page()
def conversation(request: HttpRequest, slug: str, key: str, panel: str, **more: int) -> HttpResponse:
    space = browsing.space_named(slug)
    if pages.polled(request):
        head = store_of(space).head(key)
        if head is None:
            return HttpResponseClientRefresh()
        if same := pages.unchanged(request, pages.version_of(head.revision)):
            return same
    return _show(request, browsing.listing(request, space), browsing.head_at(space, key), panel, **more)


@page()
def scope_list(request: HttpRequest, slug: str, key: str = "") -> HttpResponse:
    listing = browsing.listing(request, browsing.space_named(slug))
    return pages.unchanged(request, listing.version) or render(
        request, "console/space/scope_list.html", frame(listing) | {"selected": key}
    )


@page()
def context_json(request: HttpRequest, slug: str, key: str) -> HttpResponse:
    space = browsing.space_named(slug)
    return json_response(panels.peek(space, browsing.head_at(space, key))[1])


@page()
def message_json(request: HttpRequest, slug: str, key: str, seq: int) -> HttpResponse:
    return json_response(msgspec.Raw(_message(slug, key, seq)[1].body))


@page()
def message_body(request: HttpRequest, slug: str, key: str, seq: int) -> HttpResponse:
    head, entry = _message(slug, key, seq)
    here = reverse("console:conversation", args=[slug, key])
    context = {"bubble": transcript.opened(head, entry), "head": head, "entry": entry, "here": here}
    return render(request, "console/parts/message_body.html", context | {"is_opened": True})


def frame(listing: Listing) -> dict[str, Any]:
    """What the tab needs around any right-hand side."""
    return {
        "space": listing.space,
        "tab": "conversations",
        "home": reverse("console:space", args=[listing.space.slug]),
        "listing": listing,
        "keep": listing.query(),
        "newest": listing.query(cursor=None),
        "older": listing.next_cursor and listing.query(cursor=listing.next_cursor),
    }


def _message(slug: str, key: str, seq: int) -> tuple[Head, Entry]:
    space = browsing.space_named(slug)
    head = browsing.head_at(space, key)
    return head, browsing.message_at(space, head, seq)


def _show(request: HttpRequest, listing: Listing, head: Head | None, panel: str, **more: int) -> HttpResponse:
    space, context = listing.space, frame(listing)
    if head is None:
        return render(request, "console/space/nothing.html", context | connecting.offer(request, space))
    context |= {"head": head, "panel": panel, "selected": head.key, "label": browsing.label_of(space, head)}
    context["here"] = here = f"{context['home']}/c/{head.key}"
    context["poll"] = here + context["keep"] if panel == "overview" else request.get_full_path()
    context["onward"] = f"{context['keep']}&" if context["keep"] else "?"
    context |= PANELS[panel](request, space, head, **more)
    context["version"] = pages.version_of(context["head"].revision)
    context["fold"] = panels.fold_status(space, context["head"])
    context["panel_template"] = f"console/space/panels/{panel}.html"
    template = "live" if pages.polled(request) == "live" else "conversation"
    return render(request, f"console/space/{template}.html", context)
