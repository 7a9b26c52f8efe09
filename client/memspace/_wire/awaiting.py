"""Drives calls on an event loop."""

import asyncio

from memspace._wire.protocol import Request, Steps, T
from memspace._wire.settings import Settings


class Awaiting:
    def __init__(self, settings: Settings) -> None:
        # aiohttp is two thirds of the time to import this package, and a sync script never needs it.
        from memspace._wire.async_http import send  # noqa: PLC0415

        self.settings, self._send = settings, send

    async def drive(self, steps: Steps[T]) -> T:
        outcome: object = None
        while True:
            try:
                step = steps.send(outcome)
            except StopIteration as done:
                return done.value
            outcome = await (
                self._send(self.settings, step) if isinstance(step, Request) else asyncio.sleep(step)
            )
