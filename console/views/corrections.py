"""Changing one conversation, outside its read-only tab."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from console import browsing, pages, panels, transcript
from console.pages import page
from conversations import correcting, lifecycle
from conversations.records import Head
from ops import cleanup
from spaces.holdings import Selection
from spaces.roles import Role
from spaces.scopes import Ref


@page(get=Role.OPERATOR)
def overview(request: HttpRequest, slug: str, key: str) -> HttpResponse:
    ref, head = _find(slug, key)
    context = {
        "space": ref.space,
        "head": head,
        "label": browsing.label_of(ref.space, head),
        "here": reverse("console:conversation", args=[slug, key]),
        "onward": "?",
        "correcting": True,
    }
    context |= panels.messages(request, ref.space, head)
    return render(request, "console/operations/conversation.html", context)


@page(get=None, post=Role.OPERATOR)
def pin(request: HttpRequest, slug: str, key: str, seq: int, pinned: bool) -> HttpResponse:
    correcting.pin(_find(slug, key)[0], seq, pinned, pages.actor(request))
    messages.success(request, f"Message {seq} is {'pinned' if pinned else 'no longer pinned'}.")
    return redirect(_back(slug, key, seq))


@page(get=Role.OPERATOR, post=Role.OPERATOR)
def redact(request: HttpRequest, slug: str, key: str, seq: int) -> HttpResponse:
    ref, head = _find(slug, key)
    if request.method == "POST":
        correcting.redact(ref, seq, pages.actor(request))
        messages.success(request, f"Message {seq} is redacted.")
        return redirect(_back(slug, key, seq))
    entry = browsing.message_at(ref.space, head, seq)
    context = {
        "title": f"Redact message {seq}?",
        "quoted": transcript.cut(entry.reading().text or entry.body, 300),
        "consequence": "Its text is erased at once, and every summary made from it is rebuilt.",
        "verb": "Redact",
        "back": _back(slug, key, seq),
    }
    return render(request, "console/confirm.html", context)


@page(get=None, post=Role.OPERATOR)
def rebuild(request: HttpRequest, slug: str, key: str) -> HttpResponse:
    ref, head = _find(slug, key)
    partition = {ref.space.partition_key: head.partition} if head.partition else {}
    job = cleanup.start(
        cleanup.Kind.REBUILD, [Selection(ref.space, head.scope | partition)], pages.actor(request)
    )
    return redirect("console:job", job.pk)


@page(get=Role.OPERATOR, post=Role.OPERATOR)
def delete(request: HttpRequest, slug: str, key: str) -> HttpResponse:
    ref, head = _find(slug, key)
    if request.method == "POST":
        lifecycle.delete(ref, pages.actor(request))
        messages.success(request, "The conversation is deleted.")
        return redirect("console:space", slug)
    context = {
        "title": f"Delete {browsing.label_of(ref.space, head).title}?",
        "consequence": f"Its messages ({head.last_seq:,}), summary, state and files all go.",
        "verb": "Delete",
        "back": reverse("console:correct", args=[slug, key]),
    }
    return render(request, "console/confirm.html", context)


def _find(slug: str, key: str) -> tuple[Ref, Head]:
    space = browsing.space_named(slug)
    head = browsing.head_at(space, key)
    return lifecycle.ref_to(space, head), head


def _back(slug: str, key: str, seq: int) -> str:
    return f"{reverse('console:correct', args=[slug, key])}?after={max(seq - 5, 0)}#m{seq}"
