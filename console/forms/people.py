from typing import Any

from django import forms
from django.contrib.auth import forms as auth_forms
from django.contrib.auth import password_validation
from django.contrib.auth.models import User

from console.forms.base import Styled
from spaces import roles
from spaces.roles import Role

ROLES = [
    (Role.VIEWER, "Viewer: reads conversations and settings"),
    (Role.OPERATOR, "Operator: also cleans up, exports, imports and corrects"),
    (Role.ADMIN, "Admin: also changes settings, keys and users"),
]


def new_password(label: str) -> forms.CharField:
    return forms.CharField(
        label=label,
        strip=False,
        max_length=1000,
        help_text="At least 10 characters, and not a common password.",
        validators=[password_validation.validate_password],
        widget=forms.PasswordInput(attrs={"autocomplete": "new-password"}),
    )


class SignInForm(Styled, auth_forms.AuthenticationForm):
    error_messages = {"invalid_login": "That username and password don't match.", "inactive": ""}


class SetUpForm(Styled, forms.Form):
    password = new_password("Password")


class PasswordForm(Styled, forms.Form):
    current = forms.CharField(
        label="Current password",
        strip=False,
        widget=forms.PasswordInput(attrs={"autocomplete": "current-password"}),
    )
    password = new_password("New password")

    def __init__(self, user: User, *args: Any) -> None:
        super().__init__(*args)
        self.user = user

    def clean_current(self) -> None:
        if not self.user.check_password(self.cleaned_data["current"]):
            raise forms.ValidationError("This is not your current password.")


class UserForm(Styled, forms.ModelForm):
    role = forms.ChoiceField(choices=ROLES)
    password = new_password("Password")

    class Meta:
        model = User
        fields = ["username"]
        field_classes = {"username": auth_forms.UsernameField}
        help_texts = {"username": "Letters, digits and @ . + - _"}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.pk:
            self.initial["role"] = roles.role_of(self.instance)
            self.fields["username"].disabled = True
            self.fields["password"].required = False
            self.fields["password"].help_text = "Leave it blank to keep the present one."
