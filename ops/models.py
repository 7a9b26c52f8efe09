from django.db import models
from django.utils import timezone

from spaces.models import random_uid


class Tally(models.Model):
    """A metric's value over all processes and machines."""

    series = models.CharField(max_length=200, primary_key=True)  # name and labels, joined by spaces
    value = models.FloatField(default=0)

    class Meta:
        verbose_name_plural = "tallies"

    def __str__(self) -> str:
        return self.series


class Job(models.Model):
    """A cleanup, an erasure or a rebuild. Once it has ended, it holds no user id or scope value."""

    class Kind(models.TextChoices):
        CLEAN = "cleanup", "Cleanup"
        ERASE_USER = "erasure", "Erase a user"
        REBUILD = "rebuild", "Rebuild summaries"

    class Status(models.TextChoices):
        RUNNING = "running"
        DONE = "done"
        CANCELLED = "cancelled"

    id = models.CharField(max_length=16, primary_key=True, default=random_uid)
    kind = models.CharField(max_length=16, choices=Kind)
    status = models.CharField(max_length=16, choices=Status, default=Status.RUNNING)
    actor = models.CharField(max_length=200)
    space = models.CharField(max_length=64, blank=True)  # a slug, because the job outlives the space
    filter_names = models.JSONField(default=list)
    expected = models.JSONField(default=dict)  # as counted when it was confirmed
    counts = models.JSONField(default=dict)
    error = models.TextField(blank=True)  # why it waits to try again
    plan = models.TextField(blank=True)
    claim = models.BigIntegerField(default=0)
    claimed_until = models.FloatField(default=0)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-created_at"]
        indexes = [models.Index(fields=["status"], name="job_by_status")]

    def __str__(self) -> str:
        return f"{self.get_kind_display()} {self.pk}"

    @property
    def total(self) -> int:
        return max(sum(self.expected.values()), self.done)

    @property
    def done(self) -> int:
        return int(sum(self.counts.values()))

    @property
    def percent(self) -> int:
        return 100 if self.status == self.Status.DONE else min(100 * self.done // max(self.total, 1), 99)
