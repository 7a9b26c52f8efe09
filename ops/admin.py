"""The Django admin. It only shows records: each change is an action that calls a service, after a count."""

from collections.abc import Sequence
from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse

from ops import cleanup, transfer
from ops.admin_forms import CleanForm, EraseForm, JobForm, RebuildForm
from ops.models import Job
from spaces import roles
from spaces.errors import ApiError
from spaces.holdings import Selection
from spaces.models import AuditEntry, Space

SPACE_COLUMNS = ("slug", "name", "store", "scope", "partition_key", "idle_ttl")
JOB_COLUMNS = ("created_at", "kind", "space", "status", "progress", "result", "actor", "error")


class Site(admin.AdminSite):
    """Its own registry, because Django's offers users and groups, which are the console's to change."""

    site_header = site_title = "Memspace admin"
    index_title = "Operations"

    def has_permission(self, request: HttpRequest) -> bool:
        return request.user.is_authenticated and roles.holds(request.user, roles.Role.OPERATOR)

    def password_change(self, request: HttpRequest, extra_context: Any = None) -> Any:
        return redirect("/account")


site = Site()
site.disable_action("delete_selected")


class ReadOnly(admin.ModelAdmin):
    def has_module_permission(self, request: HttpRequest) -> bool:
        return site.has_permission(request)

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return site.has_permission(request)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    has_delete_permission = has_change_permission


@admin.register(Space, site=site)
class SpaceAdmin(ReadOnly):
    list_display = SPACE_COLUMNS
    fields = [*SPACE_COLUMNS, "flow", "artifact_store", "created_at", "updated_at"]
    list_filter = ["store"]
    search_fields = ["slug", "name"]
    actions = ["clean", "erase_user", "rebuild", "export"]

    @admin.action(description="Clean up the selected spaces…")
    def clean(self, request: HttpRequest, spaces: QuerySet[Space]) -> HttpResponse:
        return self._count_then_start(request, spaces, CleanForm)

    @admin.action(description="Erase a user from the selected spaces…")
    def erase_user(self, request: HttpRequest, spaces: QuerySet[Space]) -> HttpResponse:
        return self._count_then_start(request, spaces, EraseForm)

    @admin.action(description="Rebuild summaries in the selected spaces…")
    def rebuild(self, request: HttpRequest, spaces: QuerySet[Space]) -> HttpResponse:
        return self._count_then_start(request, spaces, RebuildForm)

    @admin.action(description="Export the selected space")
    def export(self, request: HttpRequest, spaces: QuerySet[Space]) -> HttpResponseBase | None:
        if len(spaces) > 1:
            self.message_user(request, "A file holds one space. Select one.", messages.ERROR)
            return None
        blocks = transfer.export(Selection(spaces[0]), roles.actor_of(request.user))
        headers = {"Content-Disposition": f'attachment; filename="{spaces[0].slug}.jsonl"'}
        return StreamingHttpResponse(blocks, content_type="application/jsonl", headers=headers)

    def _count_then_start(
        self, request: HttpRequest, spaces: QuerySet[Space], kind: type[JobForm]
    ) -> HttpResponse:
        step = next((name for name in ("back", "count", "confirm") if name in request.POST), None)
        form, counted = kind(request.POST if step else None), {}
        if form.is_valid():
            try:
                batches = form.selections(spaces)
                if step == "confirm":
                    return self._start(request, form.kind, batches)
                counted = (
                    form.count([selection for batch in batches for selection in batch])
                    if step == "count"
                    else {}
                )
            except ApiError as error:
                form.add_error(None, error.message)
        context = {
            "title": form.kind.label,
            "opts": self.opts,
            "form": form,
            "spaces": spaces,
            "counted": counted,
        }
        return TemplateResponse(request, "ops/admin_job.html", site.each_context(request) | context)

    def _start(
        self, request: HttpRequest, kind: Job.Kind, batches: Sequence[Sequence[Selection]]
    ) -> HttpResponse:
        for selections in batches:
            job = cleanup.start(kind, selections, roles.actor_of(request.user), wait=3 / len(batches))
            outcome = cleanup.in_words(job.counts) if job.finished_at else "it goes on in the background"
            self.message_user(
                request, f"{job.get_kind_display()}{f' in {job.space}' * bool(job.space)}: {outcome}."
            )
        return redirect("admin:ops_job_changelist")


@admin.register(Job, site=site)
class JobAdmin(ReadOnly):
    list_display = JOB_COLUMNS
    fields = ["id", *JOB_COLUMNS, "filter_names", "finished_at"]
    list_filter = ["status", "kind"]
    actions = ["cancel"]

    def progress(self, job: Job) -> str:
        return f"{job.percent}%"

    def result(self, job: Job) -> str:
        return cleanup.in_words(job.counts)

    @admin.action(description="Cancel the selected jobs")
    def cancel(self, request: HttpRequest, jobs: QuerySet[Job]) -> None:
        running = jobs.filter(status=Job.Status.RUNNING)
        cancelled = [cleanup.cancel(job, roles.actor_of(request.user)) for job in running]
        self.message_user(request, f"Cancelled: {len(cancelled)}. What they had removed stays removed.")


@admin.register(AuditEntry, site=site)
class AuditAdmin(ReadOnly):
    list_display = ["created_at", "actor", "action", "space", "target", "details"]
    search_fields = ["actor", "action", "space", "target"]
    show_full_result_count = False
