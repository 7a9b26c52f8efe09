"""Exact values that a summary's prose would drop: finding them, and choosing those that fit a budget."""

from conversations.facts.choosing import essential, prose_budget, render, select
from conversations.facts.finding import extract, merge

__all__ = ["essential", "extract", "merge", "prose_budget", "render", "select"]
