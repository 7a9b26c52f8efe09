"""Export and import."""

from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.http import content_disposition_header

from console import browsing, pages
from console.forms.base import posted, shown_in
from console.forms.operations import ExportForm, ImportForm
from console.pages import page
from ops import cleanup, transfer
from spaces import roles
from spaces.holdings import Selection
from spaces.roles import Role


@page(get=Role.OPERATOR, post=Role.OPERATOR)
def import_file(request: HttpRequest) -> HttpResponse:
    slug = (request.POST or request.GET).get("space", "")
    form = ImportForm(posted(request), request.FILES or None, slug=slug)
    context: dict[str, Any] = {"form": form, "export": ExportForm(), "kind": "transfer"}
    if form.is_valid():
        with shown_in(form, ImportForm.FLAGS):
            options = transfer.Options(
                space=slug,
                # Making a space is choosing its settings, which an operator may not.
                create=roles.holds(request.user, Role.ADMIN),
                scope=form.scope(),
                **{name: form.cleaned_data[name] for name in ("generate_ids", "skip_existing", "renew")},
            )
            report = transfer.import_file(form.cleaned_data["file"].file, pages.actor(request), options)
            context |= {
                "report": report,
                "imported": cleanup.in_words(report.imported),
                "existing": report.existing.total() and cleanup.in_words(report.existing),
            }
    return render(request, "console/operations/transfer.html", context)


@page(get=None, post=Role.OPERATOR)
def export(request: HttpRequest) -> HttpResponseBase:
    space = browsing.space_named(request.POST.get("source", ""))
    name = f"{space.slug}-{timezone.now():%Y-%m-%d}.jsonl"
    return StreamingHttpResponse(
        transfer.export(Selection(space), pages.actor(request)),
        content_type="application/jsonl",
        headers={"Content-Disposition": content_disposition_header(True, name) or ""},
    )
