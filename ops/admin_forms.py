"""What the admin's actions ask before they count."""

from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

from django import forms

from ops import cleanup
from ops.cleanup import jobs
from ops.models import Job
from spaces import scopes
from spaces.errors import ApiError, invalid
from spaces.holdings import Selection
from spaces.models import DAY, Space


class JobForm(forms.Form):
    kind: ClassVar[Job.Kind]
    warning = "This removes them for good."

    def selections(self, spaces: Iterable[Space]) -> list[list[Selection]]:
        """Those of each job."""
        raise NotImplementedError

    def count(self, selections: Sequence[Selection]) -> dict[str, Any]:
        found = cleanup.preview(selections)
        by_user = [selection for selection in selections if "user_id" in selection.filters]
        return {
            "spaces": [(space, cleanup.in_words(counts)) for space, counts in found.spaces],
            "total": cleanup.in_words(found.counts),
            "without_users": cleanup.spaces_without_users(by_user),
        }


class CleanForm(JobForm):
    kind = Job.Kind.CLEAN

    scope = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 3}),
        help_text="Any part of the scope, the partition or user_id: one name=value on each line.",
    )
    idle_days = forms.FloatField(
        required=False,
        min_value=0,
        label="Idle for (days)",
        help_text="Since the last write. 0.5 is twelve hours.",
    )
    everything = forms.BooleanField(required=False, label="All", help_text="Needed where nothing narrows it.")
    all_partitions = forms.BooleanField(required=False)

    def selections(self, spaces: Iterable[Space]) -> list[list[Selection]]:
        lines = [
            line for line in self.cleaned_data["scope"].replace("\r\n", "\n").split("\n") if line.strip()
        ]
        if not all("=" in line for line in lines):
            raise invalid("Write each line of the scope as name=value, such as flow_id=support.")
        scope = scopes.normalized(
            (name.strip(), value) for name, value in (line.split("=", 1) for line in lines)
        )
        return [self._in_space(space, scope) for space in spaces]

    def _in_space(self, space: Space, scope: dict[str, str]) -> list[Selection]:
        days, flags = self.cleaned_data["idle_days"], ("everything", "all_partitions")
        try:
            return cleanup.select(
                space, scope, days and days * DAY, **{name: self.cleaned_data[name] for name in flags}
            )
        except ApiError as error:
            raise invalid(f"{space.slug}: {error.message}") from None


class RebuildForm(CleanForm):
    kind = Job.Kind.REBUILD
    warning = "Their summaries are made again with each space's present model and prompt, at its usual cost."

    def count(self, selections: Sequence[Selection]) -> dict[str, Any]:
        def counted(some: Sequence[Selection]) -> str:
            return cleanup.in_words(jobs.expected_by(self.kind, some))

        return {
            "spaces": [(each.space, counted([each])) for each in selections],
            "total": counted(selections),
        }


class EraseForm(JobForm):
    kind = Job.Kind.ERASE_USER

    user_id = forms.CharField(strip=False, label="User id")
    partition = forms.CharField(
        required=False, strip=False, help_text="For the spaces that have a partition key."
    )
    all_partitions = forms.BooleanField(required=False)

    def selections(self, spaces: Iterable[Space]) -> list[list[Selection]]:
        return [cleanup.select_user(**self.cleaned_data, spaces=spaces)]
