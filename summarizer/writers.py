"""What writes a segment's text: the space's model, or the built-in summarizer."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import NamedTuple

from django.conf import settings

from conversations.shapes import Reading
from spaces import database
from spaces.models import Provider, Space
from summarizer import builtin, model, prompts

BUILT_IN_CHUNK = 20_000
TICK_SECONDS = 2

_callers = ThreadPoolExecutor(2 * settings.FOLD_THREADS, "model")


class Written(NamedTuple):
    text: str
    tokens_in: int = 0
    tokens_out: int = 0
    duration: float = 0


class Writer:
    """The built-in summarizer. As a stand-in for a failing model, it is `provisional`."""

    model = ""
    chunk = BUILT_IN_CHUNK  # the most tokens of messages in one fold
    calls = tokens_in = tokens_out = 0

    def __init__(self, *, provisional: bool = False) -> None:
        self.provisional = provisional

    def summarize(self, readings: list[Reading], size: int, target: int) -> Written:
        started = time.monotonic()
        return Written(builtin.summarize(readings, target), duration=time.monotonic() - started)

    def condense(self, texts: list[str], target: int) -> Written:
        started = time.monotonic()
        return Written(builtin.condense(texts, target), duration=time.monotonic() - started)


class ModelWriter(Writer):
    """Raises `model.ModelError`. While it waits for the model it holds no connection, and calls `tick`."""

    def __init__(self, space: Space, provider: Provider, tick: Callable[[], None]) -> None:
        super().__init__()
        self.provider, self.instructions, self.tick = provider, space.prompt, tick
        self.model, self.chunk = space.model or provider.default_model, provider.input_tokens

    def summarize(self, readings: list[Reading], size: int, target: int) -> Written:
        # The prompt names speakers and tools, which the chunk's count leaves out.
        room = self.chunk + self.chunk // 8
        return self._ask(prompts.for_transcript(readings, self.instructions, target, room, size), target)

    def condense(self, texts: list[str], target: int) -> Written:
        return self._ask(prompts.for_summaries(texts, self.instructions, target, self.chunk), target)

    def _ask(self, messages: list[dict[str, str]], target: int) -> Written:
        if not self.model:
            raise model.ModelError("No model is named. Set one on the space, or a default on its provider.")
        self.calls += 1
        started = time.monotonic()
        answer = self._await(_callers.submit(model.complete, self.provider, self.model, messages, target))
        self.tokens_in += answer.tokens_in
        self.tokens_out += answer.tokens_out
        return Written(answer.text, answer.tokens_in, answer.tokens_out, time.monotonic() - started)

    def _await(self, future: "Future[model.Completion]") -> model.Completion:
        while True:
            self.tick()
            database.release()
            if wait([future], TICK_SECONDS).done:
                return future.result()


def provider_of(space: Space) -> Provider | None:
    return space.provider or Provider.objects.filter(is_default=True).first()


def writer_for(space: Space, provider: Provider | None, tick: Callable[[], None] = lambda: None) -> Writer:
    return ModelWriter(space, provider, tick) if provider else Writer()
