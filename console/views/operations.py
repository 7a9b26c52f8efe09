"""Cleaning up, erasing a user and rebuilding summaries: select, count, confirm, and watch."""

import time
from collections.abc import Sequence
from typing import Any

from django.core import signing
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from console import pages
from console.forms.base import posted, shown_in
from console.forms.operations import ErasureForm, SelectionForm
from console.pages import page
from ops import cleanup
from ops.cleanup.counting import conversations_in
from ops.models import Job
from spaces.errors import conflict
from spaces.holdings import Selection
from spaces.models import Space
from spaces.roles import Role

RECENT_JOBS = 10
COUNT_LASTS = 15 * 60
SALT = "console.confirm"


@page(get=Role.OPERATOR, post=Role.OPERATOR)
def select(request: HttpRequest, kind: Job.Kind) -> HttpResponse:
    """A post only counts. What it counted travels, signed, with the button that confirms it."""
    form: ErasureForm | SelectionForm
    if kind == Job.Kind.ERASE_USER:
        form = ErasureForm(posted(request))
    else:
        form = SelectionForm(posted(request), slug=(request.POST or request.GET).get("space", ""))
    context: dict[str, Any] = {
        "form": form,
        "kind": kind.value,
        "jobs": Job.objects.defer("plan")[:RECENT_JOBS],
    }
    if form.is_valid():
        with shown_in(form):
            context["count"] = _count(kind, form.selections())
    return render(request, "console/operations/select.html", context)


@page(get=None, post=Role.OPERATOR)
def confirm(request: HttpRequest) -> HttpResponse:
    try:
        kind, parts = signing.loads(request.POST.get("counted", ""), salt=SALT, max_age=COUNT_LASTS)
    except signing.BadSignature:
        raise conflict("That count is out of date, so nothing was done. Count again.") from None
    spaces = {space.uid: space for space in Space.objects.select_related("flow")}
    selections = [
        Selection(spaces[uid], filters, idle_before, loose=tuple(loose))
        for uid, filters, idle_before, loose in parts
        if uid in spaces
    ]
    if not selections:
        raise conflict("What was counted has since been deleted.")
    started = cleanup.start(Job.Kind(kind), selections, pages.actor(request))
    return redirect("console:job", started.pk)


@page(get=Role.OPERATOR, post=Role.OPERATOR)
def job(request: HttpRequest, pk: str) -> HttpResponse:
    found = get_object_or_404(Job, pk=pk)
    if request.method == "POST":
        cleanup.cancel(found, pages.actor(request))
        return redirect("console:job", pk)
    version = f"{found.status}-{found.done}-{len(found.error)}"
    rows = [
        (label, found.counts.get(name, 0), found.expected.get(name, 0))
        for name, label in cleanup.LABELS.items()
        if found.counts.get(name) or found.expected.get(name)
    ]
    return pages.unchanged(request, version) or render(
        request, "console/operations/job.html", {"job": found, "rows": rows, "version": version}
    )


def _count(kind: Job.Kind, selections: Sequence[Selection]) -> dict[str, Any]:
    if kind == Job.Kind.REBUILD:
        preview = cleanup.Preview(
            [(each.space, {"conversations": conversations_in(each)}) for each in selections]
        )
    else:
        preview = cleanup.preview(selections)
    idle_before = selections[0].idle_before if selections else None
    parts = [[each.space.uid, each.filters, each.idle_before, each.loose] for each in selections]
    return {
        "total": preview.total,
        "found": [cleanup.in_words({name: count}) for name, count in preview.counts.items() if count],
        "spaces": [(space, cleanup.in_words(counts)) for space, counts in preview.spaces],
        "filters": list({name: value for each in selections for name, value in each.filters.items()}.items()),
        "idle": idle_before and time.time() - idle_before,
        "without_users": cleanup.spaces_without_users(selections) if kind == Job.Kind.ERASE_USER else [],
        "token": signing.dumps([kind.value, parts], salt=SALT, compress=True),
    }
