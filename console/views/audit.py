from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from console import browsing
from console.pages import page
from spaces.models import AuditEntry
from spaces.roles import Role

PER_PAGE = 50
FILTERS = {"space": "space", "actor": "actor", "action": "action__startswith"}


@page(get=Role.OPERATOR)
def audit(request: HttpRequest) -> HttpResponse:
    given = {name: request.GET.get(name, "").strip() for name in FILTERS}
    rows = AuditEntry.objects.filter(**{FILTERS[name]: value for name, value in given.items() if value})
    if cursor := browsing.integer(request, "cursor"):
        rows = rows.filter(pk__lt=cursor)
    entries = list(rows[: PER_PAGE + 1])
    context = {
        "entries": [(entry, _details(entry)) for entry in entries[:PER_PAGE]],
        "given": given,
        "cursor": cursor,
        "older": entries[PER_PAGE - 1].pk if len(entries) > PER_PAGE else None,
    }
    return render(request, "console/audit.html", context)


def _details(entry: AuditEntry) -> str:
    words = {
        name: ", ".join(map(str, value)) if isinstance(value, list) else str(value).lower()
        for name, value in entry.details.items()
    }
    return " · ".join(f"{name.replace('_', ' ')}: {value}" for name, value in words.items() if value)
