"""The list of spaces, and making one."""

import time
from dataclasses import dataclass
from typing import Any

from django.core.paginator import Paginator
from django.db.models import Q, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from console import demo, pages, tasks
from console.pages import page
from conversations.stores import store_of
from spaces import services
from spaces.errors import ApiError
from spaces.models import DAY, Provider, Space
from spaces.roles import Role
from summarizer.models import Usage

PER_PAGE = 15
SAMPLE = 20
OVERDUE_SECONDS = 60
COUNTERS = ("folds", "model_calls", "tokens_in", "tokens_out", "tokens_saved")


@dataclass
class Row:
    space: Space
    usage: dict[str, Any]
    model: str
    conversations: int = 0
    active: int = 0
    last_write: float = 0
    health: str = "Healthy"
    tone: str = "good"
    problem: str = ""


@page()
def spaces(request: HttpRequest) -> HttpResponse:
    found = Space.objects.select_related("flow", "provider").order_by("-id")
    if text := request.GET.get("q", "").strip():
        found = found.filter(Q(name__icontains=text[:120]) | Q(slug__icontains=text[:120]))
    listed = Paginator(found, PER_PAGE).get_page(request.GET.get("page"))
    sums = {name: Sum(name) for name in COUNTERS}
    usage = Usage.objects.filter(space__in=list(listed)).values("space").annotate(**sums)
    by_space = {row["space"]: row for row in usage}
    default = Provider.objects.filter(is_default=True).first()
    rows = [_row(space, by_space.get(space.pk, {}), space.provider or default) for space in listed]
    context = {"rows": rows, "listed": listed, "q": text, "totals": Usage.objects.aggregate(**sums)}
    return render(request, "console/spaces.html", context)


@page(get=None, post=Role.ADMIN)
def new_space(request: HttpRequest) -> HttpResponse:
    return redirect("console:space", services.new_space(pages.actor(request)).slug)


@page(get=None, post=Role.ADMIN)
def load_demo(request: HttpRequest) -> HttpResponse:
    space = demo.make_space(pages.actor(request))
    tasks.start_demo(space)
    return redirect("console:space", space.slug)


def _row(space: Space, usage: Any, provider: Provider | None) -> Row:
    row = Row(space, usage, space.model or provider.default_model if provider else "")
    try:
        store, now = store_of(space), time.time()
        row.conversations = store.count({})
        row.active, row.last_write = store.activity(now - DAY)
        waiting = store.due(now + DAY, SAMPLE)
    except ApiError as error:
        row.health, row.tone, row.problem = "Unreachable", "bad", error.message
        return row
    if failing := [head for head in waiting if head.work.failures]:
        row.health, row.tone, row.problem = "Failing", "bad", failing[0].work.error
    elif any(head.work.due_at < now - OVERDUE_SECONDS for head in waiting):
        row.health, row.tone, row.problem = "Delayed", "warn", "Folds are overdue. Is a worker running?"
    elif waiting:
        row.health, row.tone = "Folding", "busy"
    elif not space.summarize:
        row.health, row.tone = "Off", "idle"
    return row
