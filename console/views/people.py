from django import forms
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.models import User
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from console import accounts, pages
from console.forms.base import posted, shown_in
from console.forms.people import PasswordForm, UserForm
from console.pages import page
from spaces import roles
from spaces.roles import Role

PER_PAGE = 50


@page(get=Role.ADMIN)
def users(request: HttpRequest) -> HttpResponse:
    listed = Paginator(User.objects.order_by("username"), PER_PAGE).get_page(request.GET.get("page"))
    people = [(person, roles.role_of(person)) for person in listed]
    return render(request, "console/people/users.html", {"listed": listed, "people": people})


@page(get=Role.ADMIN, post=Role.ADMIN)
def edit(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    person = None if pk is None else get_object_or_404(User, pk=pk)
    form = UserForm(posted(request), instance=person)
    if form.is_valid():
        with shown_in(form):
            role, password = Role(form.cleaned_data["role"]), form.cleaned_data["password"]
            accounts.save_user(form.instance, role, password, pages.actor(request))
            messages.success(request, f"Saved {form.instance}.")
            if form.instance == request.user:
                update_session_auth_hash(request, form.instance)
                return redirect("/users" if role == Role.ADMIN else "/")
            return redirect("/users")
    return render(request, "console/people/user.html", {"form": form, "person": person})


@page(get=Role.ADMIN, post=Role.ADMIN)
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    person, form = get_object_or_404(User, pk=pk), forms.Form(posted(request))
    if form.is_valid():
        with shown_in(form):
            accounts.delete_user(person, pages.actor(request))
            messages.success(request, f"Deleted {person}.")
            return redirect("/users")
    context = {
        "title": f"Delete {person}?",
        "consequence": "They are signed out at once. Keys that they made go on working.",
    }
    return render(
        request, "console/confirm.html", context | {"verb": "Delete", "back": f"/users/{pk}", "form": form}
    )


@page(post=Role.VIEWER)
def account(request: HttpRequest) -> HttpResponse:
    person = get_object_or_404(User, pk=request.user.pk)
    form = PasswordForm(person, posted(request))
    if form.is_valid():
        accounts.change_password(person, form.cleaned_data["password"])
        request.user = person
        update_session_auth_hash(request, person)
        messages.success(request, "Your password is changed, and your other sessions are signed out.")
        return redirect("/account")
    return render(request, "console/people/account.html", {"form": form})
