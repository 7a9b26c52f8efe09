"""All that a space holds beside its conversations and their shared state."""

from spaces.holdings import Holding

HOLDINGS: list[Holding] = []
