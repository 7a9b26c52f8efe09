"""Keys, providers, flows and agents: a list, a form and a confirmation for each."""

from typing import Any, NamedTuple

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone

from console import browsing, pages
from console.forms.base import posted, shown_in
from console.forms.records import AgentForm, FlowForm, KeyForm, ProviderForm, RecordForm
from console.pages import page
from spaces import database, services
from spaces.errors import ApiError
from spaces.models import AccessKey, Agent, Flow, Provider, Space
from spaces.roles import Role
from summarizer import model

PER_PAGE = 50
MOST_MODELS = 500


class Kind(NamedTuple):
    noun: str
    icon: str
    rows: QuerySet[Any]
    form: type[RecordForm]
    about: str
    consequence: str
    verb: str = "Delete"


KINDS = {
    "keys": Kind(
        "key",
        "key",
        AccessKey.objects.select_related("agent").prefetch_related("spaces"),
        KeyForm,
        "Agents send a key with every call. Each is shown once, and stored as a hash.",
        "It stops working everywhere within a second.",
        "Revoke",
    ),
    "providers": Kind(
        "provider",
        "provider",
        Provider.objects.prefetch_related("spaces"),
        ProviderForm,
        "The models that write summaries. With none, the built-in summarizer does.",
        "Its stored key goes with it. The summaries that it wrote stay.",
    ),
    "flows": Kind(
        "flow",
        "flow",
        Flow.objects.prefetch_related("agents", "spaces"),
        FlowForm,
        "Your own workflows. Bind a space to one, and only that flow's agents can use it.",
        "No conversation is deleted.",
    ),
    "agents": Kind(
        "agent",
        "agent",
        Agent.objects.select_related("flow").prefetch_related("spaces", "flow__spaces"),
        AgentForm,
        "Your own agents. Attach spaces to one, and its keys reach them.",
        "Its keys are revoked. No conversation is deleted.",
    ),
}


@page()
def index(request: HttpRequest, kinds: str) -> HttpResponse:
    listed = Paginator(KINDS[kinds].rows.all(), PER_PAGE).get_page(request.GET.get("page"))
    return _render(request, f"{kinds}.html", kinds, listed=listed, now=timezone.now())


@page(get=Role.ADMIN, post=Role.ADMIN)
def create(request: HttpRequest, kinds: str) -> HttpResponse:
    initial = {"agent": browsing.integer(request, "agent")}
    return _edit(request, kinds, KINDS[kinds].form(posted(request), initial=initial), None)


@page(post=Role.ADMIN)
def edit(request: HttpRequest, kinds: str, pk: int) -> HttpResponse:
    # Two copies, because a form writes even refused values into its own.
    form = KINDS[kinds].form(posted(request), instance=_record(kinds, pk))
    return _edit(request, kinds, form, _record(kinds, pk))


@page(get=Role.ADMIN, post=Role.ADMIN)
def delete(request: HttpRequest, kinds: str, pk: int) -> HttpResponse:
    kind, record, form = KINDS[kinds], _record(kinds, pk), forms.Form(posted(request))
    if form.is_valid():
        with shown_in(form):
            services.delete(record, pages.actor(request))
            messages.success(request, f"{kind.verb}d {record}.")
            return redirect(f"/{kinds}")
    context = {"title": f"{kind.verb} {record}?", "consequence": kind.consequence, "verb": kind.verb}
    return render(request, "console/confirm.html", context | {"back": f"/{kinds}/{pk}", "form": form})


@page(get=None, post=Role.ADMIN)
def test_provider(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    """Tries the form as it stands, saved or not."""
    form = ProviderForm(request.POST, instance=_record("providers", pk) if pk else None)
    form.is_valid()
    names: list[str] = []
    try:
        provider = form.on_trial()
        database.release()
        try:
            names = model.list_models(provider)[:MOST_MODELS]
        except model.ModelError:
            if not provider.default_model:  # some servers chat without listing their models
                raise
        if not provider.default_model:
            return pages.outcome(request, "Connected. Now choose a default model.", ok=True, models=names)
        reply = model.check(provider, provider.default_model)
    except (ApiError, model.ModelError) as error:
        return pages.outcome(request, error.message, ok=False, models=names)
    return pages.outcome(
        request, f"Connected. {provider.default_model} answered: {reply}", ok=True, models=names
    )


@page(post=Role.ADMIN)
def agent_memory(request: HttpRequest, pk: int) -> HttpResponse:
    agent = _record("agents", pk)
    attached = list(agent.spaces.all())
    if request.method == "POST":
        space = browsing.space_named(request.POST.get("space", ""))
        others, adding = [each for each in attached if each != space], "remove" not in request.POST
        services.save_agent(agent, pages.actor(request), [*others, *[space] * adding])
        messages.success(request, f"{'Attached' if adding else 'Detached'} {space}.")
        return redirect(request.path)
    bound = list(agent.flow.spaces.all()) if agent.flow else []
    return _render(
        request,
        "agent_memory.html",
        "agents",
        record=agent,
        held=[*bound, *(space for space in attached if space not in bound)],
        available=Space.objects.filter(flow=None).exclude(agents=agent),
        tab="memory",
    )


def _edit(request: HttpRequest, kinds: str, form: RecordForm, record: object) -> HttpResponse:
    if form.is_valid():
        with shown_in(form):
            if secret := form.commit(pages.actor(request)):
                return _render(request, "key_made.html", kinds, record=form.instance, secret=secret)
            messages.success(request, f"Saved {form.instance}.")
            is_new_agent = kinds == "agents" and record is None
            return redirect(f"/agents/{form.instance.pk}/memory" if is_new_agent else f"/{kinds}")
    template = "provider.html" if kinds == "providers" else "edit.html"
    return _render(request, template, kinds, form=form, record=record)


def _record(kinds: str, pk: int) -> Any:
    return get_object_or_404(KINDS[kinds].rows.model, pk=pk)


def _render(request: HttpRequest, template: str, kinds: str, **context: Any) -> HttpResponse:
    return render(request, f"console/records/{template}", {"kinds": kinds, "kind": KINDS[kinds]} | context)
