from django.urls import path
from django.views.generic import RedirectView

from console.views import (
    audit,
    connecting,
    conversations,
    corrections,
    holdings,
    operations,
    people,
    records,
    settings,
    signing_in,
    spaces,
    transfer,
)
from ops.models import Job

app_name = "console"

SPACE = "spaces/<slug:slug>"
CHAT = f"{SPACE}/c/<slug:key>"

urlpatterns = [
    path("sign-in", signing_in.SignIn.as_view(), name="sign_in"),
    path("sign-out", signing_in.sign_out, name="sign_out"),
    path("set-up/<token>", signing_in.set_up, name="set_up"),
    path("admin/login/", signing_in.from_django_admin),
    path("favicon.ico", RedirectView.as_view(url="/static/console/mark.svg")),
    path("admin", RedirectView.as_view(url="/admin/")),
    path("", spaces.spaces, name="spaces"),
    path("spaces", spaces.new_space, name="new_space"),
    path("demo", spaces.load_demo, name="demo"),
    path(SPACE, conversations.tab, name="space"),
    path(f"{SPACE}/connect", connecting.connect, name="connect"),
    path(f"{SPACE}/scopes", conversations.scope_list),
    path(f"{CHAT}/scopes", conversations.scope_list),
    path(CHAT, conversations.conversation, {"panel": "overview"}, name="conversation"),
    path(f"{CHAT}/context", conversations.conversation, {"panel": "context"}),
    path(f"{CHAT}/context.json", conversations.context_json),
    path(f"{CHAT}/messages", conversations.conversation, {"panel": "messages"}),
    path(f"{CHAT}/messages/<int:seq>.json", conversations.message_json),
    path(f"{CHAT}/messages/<int:seq>.html", conversations.message_body),
    path(f"{CHAT}/segments/<int:number>", conversations.conversation, {"panel": "segment"}),
    path(f"{CHAT}/search", conversations.conversation, {"panel": "search"}),
    path(f"{CHAT}/state", conversations.conversation, {"panel": "state"}),
    *(path(f"{SPACE}/{kind}", holdings.index, {"kind": kind}) for kind in holdings.LISTS),
    path(f"{SPACE}/runs/<slug:run_id>", holdings.run),
    path(f"{SPACE}/artifacts/<int:pk>/<int:version>", holdings.download),
    path(f"{SPACE}/settings", settings.tab, name="settings"),
    path(f"{SPACE}/settings/check", settings.check),
    path(f"{SPACE}/settings/preview", settings.preview),
    path(f"{SPACE}/settings/test-storage", settings.test_storage),
    path(f"{SPACE}/delete", settings.delete),
    path("agents/<int:pk>/memory", records.agent_memory),
    path("providers/new/test", records.test_provider),
    path("providers/<int:pk>/test", records.test_provider),
    path("users", people.users),
    path("users/new", people.edit),
    path("users/<int:pk>", people.edit),
    path("users/<int:pk>/delete", people.delete),
    path("account", people.account),
    path("audit", audit.audit),
    path("operations", operations.select, {"kind": Job.Kind.CLEAN}),
    path("operations/erase", operations.select, {"kind": Job.Kind.ERASE_USER}),
    path("operations/rebuild", operations.select, {"kind": Job.Kind.REBUILD}),
    path("operations/confirm", operations.confirm),
    path("operations/jobs/<slug:pk>", operations.job, name="job"),
    path("operations/transfer", transfer.import_file),
    path("operations/export", transfer.export),
    path(f"operations/{CHAT}", corrections.overview, name="correct"),
    path(f"operations/{CHAT}/rebuild", corrections.rebuild),
    path(f"operations/{CHAT}/delete", corrections.delete),
    path(f"operations/{CHAT}/<int:seq>/pin", corrections.pin, {"pinned": True}),
    path(f"operations/{CHAT}/<int:seq>/unpin", corrections.pin, {"pinned": False}),
    path(f"operations/{CHAT}/<int:seq>/redact", corrections.redact),
]

for kinds in records.KINDS:
    urlpatterns += [
        path(kinds, records.index, {"kinds": kinds}),
        path(f"{kinds}/new", records.create, {"kinds": kinds}),
        path(f"{kinds}/<int:pk>", records.edit, {"kinds": kinds}),
        path(f"{kinds}/<int:pk>/delete", records.delete, {"kinds": kinds}),
    ]
