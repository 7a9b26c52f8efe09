"""All that a space holds beside its conversations and their shared state."""

from artifacts import holdings as artifacts
from spaces.holdings import Holding
from workflows import holdings as workflows

HOLDINGS: list[Holding] = [*artifacts.HOLDINGS, *workflows.HOLDINGS]
