from django.db import models

from spaces.models import Space


class Usage(models.Model):
    """A space's folding on one day (UTC)."""

    space = models.ForeignKey(Space, models.CASCADE, related_name="usage")
    day = models.DateField()
    folds = models.BigIntegerField(default=0)
    failures = models.BigIntegerField(default=0)
    model_calls = models.BigIntegerField(default=0)
    tokens_in = models.BigIntegerField(default=0)
    tokens_out = models.BigIntegerField(default=0)
    tokens_saved = models.BigIntegerField(default=0)  # folded messages, less what the summary grew by

    class Meta:
        constraints = [models.UniqueConstraint(fields=["space", "day"], name="usage_by_day")]

    def __str__(self) -> str:
        return f"{self.space_id} on {self.day}"
