from typing import Any

from django import forms

from console import browsing
from console.forms.base import Styled, space_label
from ops import cleanup
from spaces.errors import invalid
from spaces.holdings import Selection
from spaces.models import Space

UNITS = [(86400, "days"), (3600, "hours"), (60, "minutes"), (1, "seconds")]


def space_field(**options: Any) -> forms.ModelChoiceField:
    options.setdefault("empty_label", "Choose one")
    return SpaceChoice(Space.objects.select_related("flow"), to_field_name="slug", **options)


class SpaceChoice(forms.ModelChoiceField):
    def label_from_instance(self, obj: Space) -> str:
        return space_label(obj)


def exact(label: str, help_text: str = "", *, required: bool = False) -> forms.CharField:
    widget = forms.TextInput(attrs={"autocomplete": "off", "autocapitalize": "none"})
    return forms.CharField(label=label, help_text=help_text, required=required, strip=False, widget=widget)


class ScopedForm(Styled, forms.Form):
    """Gains a field for each of the chosen space's parameters."""

    space = space_field()

    def __init__(self, data: Any, files: Any = None, *, slug: str = "") -> None:
        super().__init__(data, files, initial={"space": slug})
        self.chosen = Space.objects.filter(slug=slug.replace("\0", "")).first()
        self.parameters = browsing.parameters_of(self.chosen) if self.chosen else []
        self.fields |= {f"scope-{name}": exact(name) for name in self.parameters}
        self.fields["space"].widget.attrs |= {
            "hx-get": "",
            "hx-select": "#chosen",
            "hx-target": "#chosen",
            "hx-swap": "outerHTML",
        }

    def scope_fields(self) -> list[forms.BoundField]:
        return [self[f"scope-{name}"] for name in self.parameters]

    def scope(self) -> dict[str, str]:
        # Dropping a value that was typed for another space would widen the selection.
        if any(
            name.startswith("scope-") and value and name not in self.fields
            for name, value in self.data.items()
        ):
            raise invalid("These values were for another space. Check the form, and try again.")
        return {name: value for name in self.parameters if (value := self.cleaned_data[f"scope-{name}"])}


class SelectionForm(ScopedForm):
    idle = forms.FloatField(label="Idle for at least", required=False, min_value=0)
    unit = forms.TypedChoiceField(choices=UNITS, coerce=int)
    all_partitions = forms.BooleanField(required=False)
    all = forms.BooleanField(
        label="Everything in the space",
        required=False,
        help_text="Needed only when nothing above narrows it.",
    )

    def selections(self) -> list[Selection]:
        data = self.cleaned_data
        idle_for = None if data["idle"] is None else data["idle"] * data["unit"]
        return cleanup.select(
            data["space"],
            self.scope(),
            idle_for,
            everything=data["all"],
            all_partitions=data["all_partitions"],
        )


class ErasureForm(Styled, forms.Form):
    user_id = exact("user_id", "All that this user owns or shares goes, in every space.", required=True)
    partition = exact(
        "Partition", "In partitioned spaces one id can be several people, so name the one you mean."
    )
    all_partitions = forms.BooleanField(required=False)

    def selections(self) -> list[Selection]:
        return cleanup.select_user(**self.cleaned_data)


class ExportForm(Styled, forms.Form):
    source = space_field(label="Space to export")


class ImportForm(ScopedForm):
    # An import's errors name the command's flags.
    FLAGS = {
        "--generate-ids": "“Name chats that have no id”",
        "--skip-existing": "“Skip scopes that hold another conversation”",
        "--renew": "“Start idle times now”",
        "--space": "“Into”",
        "--scope out": "the scope's fields blank",
        "--scope ": "below, ",
    }

    space = space_field(label="Into", required=False, empty_label="The space that the export names")
    file = forms.FileField(help_text='An export, or a chat log with a "messages" list on each line.')
    generate_ids = forms.BooleanField(label="Name chats that have no id", required=False)
    skip_existing = forms.BooleanField(label="Skip scopes that hold another conversation", required=False)
    renew = forms.BooleanField(
        label="Start idle times now", required=False, help_text="For conversations already past the idle TTL."
    )
