from django.db import models


class Tally(models.Model):
    """A metric's value over all processes and machines."""

    series = models.CharField(max_length=200, primary_key=True)  # name and labels, joined by spaces
    value = models.FloatField(default=0)

    class Meta:
        verbose_name_plural = "tallies"

    def __str__(self) -> str:
        return self.series
