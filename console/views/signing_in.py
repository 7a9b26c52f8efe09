from typing import Any

from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.views import LoginView, redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from console import accounts, pages, throttling
from console.forms.base import posted, shown_in
from console.forms.people import SetUpForm, SignInForm
from spaces.errors import forbidden, not_found


class SignIn(LoginView):
    template_name = "console/sign_in.html"
    form_class = SignInForm
    redirect_authenticated_user = True

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(has_admin=accounts.has_admin(), **kwargs)

    def form_valid(self, form: Any) -> HttpResponse:
        response = super().form_valid(form)
        self.request.session.clear_expired()
        throttling.remember_browser(response, form.get_user().username)
        return response


def locked_out(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
    wait = int(settings.AXES_COOLOFF_TIME.total_seconds())
    context = {"form": SignInForm(), "wait": wait, "has_admin": True, "next": request.POST.get("next", "")}
    response = render(request, "console/sign_in.html", context, status=429)
    response["Retry-After"] = wait
    return response


def from_django_admin(request: HttpRequest) -> HttpResponse:
    """The Django admin's sign-in is the console's."""
    if request.user.is_authenticated and not request.user.is_staff:
        return pages.refusal(request, forbidden("The Django admin needs the operator role."))
    return redirect_to_login(request.GET.get("next", "/admin/"))


@require_POST
def sign_out(request: HttpRequest) -> HttpResponse:
    auth.logout(request)
    return redirect("console:sign_in")


def set_up(request: HttpRequest, token: str) -> HttpResponse:
    if not accounts.may_set_up(token):
        message = "This set-up link was used or has lapsed. Sign in, or restart the server for a new link."
        return pages.refusal(request, not_found(message))
    form = SetUpForm(posted(request))
    if form.is_valid():
        with shown_in(form):
            user = accounts.create_first_admin(form.cleaned_data["password"])
            auth.login(request, user, "django.contrib.auth.backends.ModelBackend")
            messages.success(request, f"Welcome. Next time, sign in as {user.username}.")
            response = redirect("console:spaces")
            throttling.remember_browser(response, user.username)
            return response
    return render(request, "console/set_up.html", {"form": form})
