from django.urls import path

from console.views import signing_in, spaces

app_name = "console"

urlpatterns = [
    path("sign-in", signing_in.SignIn.as_view(), name="sign_in"),
    path("sign-out", signing_in.sign_out, name="sign_out"),
    path("set-up/<token>", signing_in.set_up, name="set_up"),
    path("admin/login/", signing_in.from_django_admin),
    path("", spaces.spaces, name="spaces"),
    path("spaces", spaces.new_space, name="new_space"),
    path("spaces/<slug:slug>", spaces.spaces, name="space"),
]
