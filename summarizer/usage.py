from django.utils import timezone

from conversations.stores import sql
from spaces import metrics
from spaces.models import Space
from summarizer.writers import Writer

COUNTERS = ("folds", "failures", "model_calls", "tokens_in", "tokens_out", "tokens_saved")
ADD = (
    f"INSERT INTO summarizer_usage (space_id, day, {', '.join(COUNTERS)})"
    " SELECT id, ?, ?, ?, ?, ?, ?, ? FROM spaces_space WHERE id = ?"
    " ON CONFLICT (space_id, day) DO UPDATE SET "
    + ", ".join(f"{name} = summarizer_usage.{name} + excluded.{name}" for name in COUNTERS)
    + " RETURNING id"
)


def record(space: Space, writer: Writer, *, folds: int = 0, failures: int = 0, tokens_saved: int = 0) -> None:
    counts = (folds, failures, writer.calls, writer.tokens_in, writer.tokens_out, tokens_saved)
    metrics.count("folds", by=folds)
    metrics.count("fold_failures", by=failures)
    metrics.count("model_calls", by=writer.calls)
    metrics.count("model_tokens", "in", by=writer.tokens_in)
    metrics.count("model_tokens", "out", by=writer.tokens_out)
    sql.write_if((ADD, (timezone.now().date().isoformat(), *counts, space.pk)), [])
