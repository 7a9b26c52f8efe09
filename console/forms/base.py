from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from django import forms
from django.forms.renderers import TemplatesSetting
from django.http import HttpRequest, QueryDict

from spaces.errors import ApiError
from spaces.models import Space


class Renderer(TemplatesSetting):
    form_template_name = "console/parts/form.html"
    field_template_name = "console/parts/field.html"


class Styled:
    """Draws a form with the console's templates."""

    default_renderer: Any = Renderer()


def space_label(space: Space) -> str:
    """Names need not be unique, and a mistake deletes or opens up the wrong data."""
    return space.slug if space.name == space.slug else f"{space.name} ({space.slug})"


class Words(forms.CharField):
    """A list, typed with commas or spaces between its items."""

    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        return str(super().clean(value)).replace(",", " ").split()


class Prose(forms.CharField):
    widget = forms.Textarea(attrs={"rows": 4})

    def to_python(self, value: Any) -> str:
        # A browser posts every line break as CRLF.
        return (super().to_python(value) or "").replace("\r\n", "\n")


@contextmanager
def shown_in(form: forms.BaseForm, rewording: Mapping[str, str] | None = None) -> Iterator[None]:
    """Puts a service's refusal beside the field that it names."""
    try:
        yield
    except ApiError as error:
        field = error.param if error.param in form.fields else None
        message = error.message.removeprefix(f"{field}: ")
        for theirs, ours in (rewording or {}).items():
            message = message.replace(theirs, ours)
        form.add_error(field, message)


def posted(request: HttpRequest) -> QueryDict | None:
    """What to bind a form to. An empty POST still binds it."""
    return request.POST if request.method == "POST" else None
