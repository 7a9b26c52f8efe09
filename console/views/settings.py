"""A space's Settings tab."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from artifacts import buckets
from console import browsing, pages, panels
from console.forms.base import posted, shown_in
from console.forms.space import DeleteSpaceForm, SpaceForm
from console.markdown import Markdown
from console.pages import page
from conversations.records import Head
from conversations.stores import store_of
from spaces import services
from spaces.errors import ApiError
from spaces.models import Provider, Space
from spaces.roles import Role
from summarizer import preview as previewing
from summarizer.model import ModelError

PREVIEW_CHOICES = 50


@page(post=Role.ADMIN)
def tab(request: HttpRequest, slug: str) -> HttpResponse:
    form = _form(request, slug)
    if form.is_valid():
        with shown_in(form):
            services.save_space(form.instance, pages.actor(request))
            messages.success(request, "Saved. Every agent follows it within a second.")
            return redirect("console:settings", slug)
    space = browsing.space_named(slug)
    choices = [(head, browsing.label_of(space, head)) for head in _to_preview(request, space)]
    context = {"space": space, "tab": "settings", "form": form, "choices": choices}
    return render(request, "console/space/settings.html", context)


@page(get=None, post=Role.ADMIN)
def check(request: HttpRequest, slug: str) -> HttpResponse:
    form = _form(request, slug)
    if form.is_valid():
        with shown_in(form):
            services.check_space(form.instance)
    return render(request, "console/space/settings_checked.html", {"form": form})


@page(get=None, post=Role.ADMIN)
def preview(request: HttpRequest, slug: str) -> HttpResponse:
    form, space, markdown = _form(request, slug), browsing.space_named(slug), Markdown()
    if not form.is_valid():
        return pages.outcome(request, "Correct the marked settings first.", ok=False)
    store, head = (
        store_of(space),
        browsing.head_at(space, request.POST.get("conversation", "")),
    )
    current = store.summary(head)[-panels.MOST_SEGMENTS :]
    try:
        made = previewing.redo_newest(store, head, form.instance) or previewing.preview(
            store, head, form.instance
        )
    except ModelError as error:
        return pages.outcome(request, f"The model failed: {error.message}", ok=False)
    context = {
        "made": panels.segments_shown(made, markdown),
        "current": panels.segments_shown(current, markdown),
        "is_partial": made
        and current
        and (made[0].from_seq > current[0].from_seq or made[-1].to_seq < head.folded_seq),
    }
    return render(request, "console/space/preview.html", context)


@page(get=None, post=Role.ADMIN)
def test_storage(request: HttpRequest, slug: str) -> HttpResponse:
    form = _form(request, slug)
    form.is_valid()  # fills in the instance; other settings' errors do not matter here
    try:
        if problems := form.errors.get("gcs_bucket"):
            return pages.outcome(request, str(problems[0]), ok=False)
        buckets.check_connection(form.instance)
    except ApiError as error:
        return pages.outcome(request, error.message, ok=False)
    return pages.outcome(request, "Connected. A test object was written, read and deleted.", ok=True)


@page(get=Role.ADMIN, post=Role.ADMIN)
def delete(request: HttpRequest, slug: str) -> HttpResponse:
    space = browsing.space_named(slug)
    form = DeleteSpaceForm(space, posted(request))
    if form.is_valid():
        with shown_in(form):
            services.delete_space(space, pages.actor(request))
            messages.success(request, f"Deleted {space}.")
            return redirect("console:spaces")
    context = {
        "title": f"Delete {space}?",
        "consequence": "Its conversations, summaries, state, files, runs and bindings all go with it.",
        "verb": "Delete",
        "back": f"/spaces/{slug}/settings",
        "form": form,
    }
    return render(request, "console/confirm.html", context)


def _form(request: HttpRequest, slug: str) -> SpaceForm:
    default = Provider.objects.filter(is_default=True).first()
    return SpaceForm(posted(request), instance=browsing.space_named(slug), default_provider=default)


def _to_preview(request: HttpRequest, space: Space) -> list[Head]:
    """The newest conversations, after the one that the address names."""
    store = store_of(space)
    try:
        named = store.head(key) if (key := request.GET.get("conversation")) else None
        newest = store.heads({}, PREVIEW_CHOICES)
    except ApiError:  # settings must open while a store is down
        return []
    return [named, *(head for head in newest if head.id != named.id)] if named else newest
