"""Builds what an agent sends to its model. Pure functions of a view and a window."""

from conversations.context.builder import Recall, build
from conversations.context.parts import Context, Omitted, Range, Summary
from conversations.context.text import as_text

__all__ = ["Context", "Omitted", "Range", "Recall", "Summary", "as_text", "build"]
