from typing import NamedTuple

from spaces import scopes
from spaces.models import Space


class Place(NamedTuple):
    """The partition of a space that a call works in, and the user whom it named, if any."""

    space: Space
    partition: str = ""
    user_id: str = ""

    def digest(self, *parts: str) -> str:
        return scopes.digest(self.space.uid, self.partition, *parts)
