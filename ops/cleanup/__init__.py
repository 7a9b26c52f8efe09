"""Cleaning up: select, count, then start a job. The console, the admin, the command and the API share it."""

from ops.cleanup.counting import LABELS, Preview, in_words, preview, spaces_without_users
from ops.cleanup.jobs import advance, cancel, create, start
from ops.cleanup.selecting import select, select_user
from ops.models import Job

Kind = Job.Kind

__all__ = [
    "LABELS",
    "Kind",
    "Preview",
    "advance",
    "cancel",
    "create",
    "in_words",
    "preview",
    "select",
    "select_user",
    "spaces_without_users",
    "start",
]
