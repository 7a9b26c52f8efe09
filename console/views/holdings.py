"""What a space holds beside its conversations. These only read, and renew nothing."""

from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render

from artifacts import browsing as files
from console import browsing, transcript
from console.pages import page
from console.views.conversations import frame
from spaces.models import Space
from workflows import browsing as workflows

LISTS = {
    "artifacts": files.artifacts,
    "runs": workflows.runs,
    "entries": workflows.entries,
    "bindings": workflows.bindings,
}
PER_PAGE = 25


@page()
def index(request: HttpRequest, slug: str, kind: str) -> HttpResponse:
    space, before = browsing.space_named(slug), browsing.integer(request, "before")
    given = browsing.listing_filters(request, space)
    # Only artifacts have a scope. The others know a partition and a user.
    names = given if kind == "artifacts" else (space.partition_key, "user_id")
    rows, following = LISTS[kind](
        space, {name: given[name] for name in names if given.get(name)}, PER_PAGE, before
    )
    return _render(request, space, kind, section=kind, rows=rows, following=following)


@page()
def run(request: HttpRequest, slug: str, run_id: str) -> HttpResponse:
    space = browsing.space_named(slug)
    found = workflows.run(space, run_id)
    sessions, following = workflows.sessions(space, run_id, PER_PAGE, browsing.integer(request, "before"))
    return _render(
        request,
        space,
        "run",
        section="runs",
        run=found,
        run_context=transcript.pretty(found["context"]),
        sessions=sessions,
        following=following,
        rows=workflows.entries(space, {}, PER_PAGE, run_id=run_id)[0],
    )


@page()
def download(request: HttpRequest, slug: str, pk: int, version: int) -> HttpResponseBase:
    return files.download(browsing.space_named(slug), pk, version)


def _render(request: HttpRequest, space: Space, template: str, **context: Any) -> HttpResponse:
    return render(
        request, f"console/holdings/{template}.html", frame(browsing.listing(request, space)) | context
    )
