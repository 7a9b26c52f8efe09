"""Calls an OpenAI-compatible provider, and lets nothing through but a whole, usable answer."""

import json
import re
import threading
import time
from concurrent.futures import Future
from difflib import SequenceMatcher
from email.utils import mktime_tz, parsedate_tz
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol
from urllib.parse import urlsplit

from conversations.shapes.reading import field, objects

if TYPE_CHECKING:
    import httpx2
    import openai

MAX_MESSAGE = 500
MAX_RETRY_AFTER = 3600
HEADROOM = 2048  # output tokens beyond twice the target, for reasoning
FINISHED = (None, "", "stop", "eos", "eos_token", "end_turn", "stop_sequence", "complete")

TOO_LONG = re.compile(
    r"context[ _](?:length|size|window)|maximum context|too long|too many (?:input )?tokens"
    r"|token limit|(?:request|input|prompt) (?:is )?too large"
    r"|input (?:token count|length)|reduce the length|max_model_len"
    r"|(?:exceeds?|over) .{0,40}tokens",
    re.IGNORECASE,
)
REFUSAL = re.compile(
    r"(?:\w{1,20}, ){0,2}"
    r"(?:(?:I['’]m |I am )?sorry|I apologi[sz]e|unfortunately|as an AI[\w ]{0,20})?[,. ]*(?:but )?"
    r"I(?: can['’]?t| cannot| can not| won['’]t| will not| must decline|(?:['’]m| am) (?:unable|not able) to)"
    r" (?:help|assist|comply|do|fulfil|provide|summari|continue|process|complete|support|engage|create)"
    r"|(?:很|非常)?(?:抱歉|对不起)[，,]?\s*我(?:无法|不能)|申し訳(?:ありません|ございません)が",
    re.IGNORECASE,
)
THINKING = re.compile(r"\s*<(think|thinking)>")
SURROGATE = re.compile(r"[\ud800-\udfff]")


class Provider(Protocol):
    @property
    def api_key(self) -> str: ...

    base_url: Any
    default_model: Any
    token_parameter: Any
    reasoning_effort: Any
    timeout: Any


class Completion(NamedTuple):
    text: str
    tokens_in: int
    tokens_out: int


class ModelError(Exception):
    def __init__(self, message: str, retry_after: float = 0, too_long: bool = False) -> None:
        self.message = " ".join(_storable(message[: MAX_MESSAGE * 4]).split())[:MAX_MESSAGE]
        self.retry_after = retry_after
        self.too_long = too_long
        super().__init__(self.message)


def client_for(provider: Provider) -> "openai.OpenAI":
    """A shared client that never retries, follows no redirect and reads no OPENAI_* variable."""
    from summarizer import sdk  # noqa: PLC0415 - a second and tens of megabytes, which most web workers save

    return sdk.client(provider.base_url, provider.api_key, float(provider.timeout))


def complete(provider: Provider, model: str, messages: list[dict[str, str]], target: int) -> Completion:
    client_for(provider)  # loading the library is not the provider's time
    deadline = time.monotonic() + provider.timeout
    cap = 2 * target + HEADROOM
    answer = _call(provider, "/chat/completions", _request(provider, model, messages, cap), deadline)
    if _spent_on_reasoning(answer):
        # Asking for this much at first would be refused by servers with a small context.
        answer = _call(provider, "/chat/completions", _request(provider, model, messages, cap * 4), deadline)
    text, usage = _text(provider, answer), field(answer, "usage")
    if _parrots(text, messages):
        raise ModelError("The model repeated the request instead of following it. Choose a larger model.")
    return Completion(text, _count(usage.get("prompt_tokens")), _count(usage.get("completion_tokens")))


def list_models(provider: Provider) -> list[str]:
    client_for(provider)
    answer = _call(provider, "/models", None, time.monotonic() + min(provider.timeout, 15))
    if not isinstance(answer.get("data"), list):
        raise ModelError("The provider's answer is not a list of models. Check the base URL.")
    names = (item.get("id") for item in objects(answer["data"]))
    return sorted({_storable(name) for name in names if isinstance(name, str)})


def check(provider: Provider, model: str) -> str:
    """The model's reply to a tiny request made with the same parameters as a fold's."""
    messages = [{"role": "user", "content": "Reply with the single word OK."}]
    return complete(provider, model, messages, 8).text[:200]


def _request(provider: Provider, model: str, messages: list[dict[str, str]], cap: int) -> dict[str, Any]:
    body = {"model": model or provider.default_model, "messages": messages, provider.token_parameter: cap}
    if provider.reasoning_effort:
        body["reasoning_effort"] = provider.reasoning_effort
    if urlsplit(provider.base_url).hostname == "api.openai.com":
        body["store"] = False  # other servers may refuse a field that they don't know
    return body


def _call(provider: Provider, path: str, body: dict[str, Any] | None, deadline: float) -> dict[str, Any]:
    response = _send(provider, path, body, deadline)
    try:
        # Unlike msgspec, this takes half an emoji, as a model that is cut between tokens may send.
        answer = json.loads(response.text)
    except (ValueError, RecursionError):
        answer = None
    if not response.is_success or (isinstance(answer, dict) and answer.get("error")):
        raise _failure(provider, response, answer)
    if not isinstance(answer, dict):
        raise ModelError("The provider's answer is not a JSON object. Check the base URL.")
    return answer


def _send(provider: Provider, path: str, body: dict[str, Any] | None, deadline: float) -> "httpx2.Response":
    """Waits on another thread, since HTTP timeouts bound each read and not a slow lookup or a trickle."""
    from summarizer import sdk  # noqa: PLC0415 - see client_for

    client = client_for(provider)
    outcome: Future[httpx2.Response] = Future()

    def run() -> None:
        try:
            outcome.set_result(sdk.send(client, path, body, deadline))
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="model-call", daemon=True).start()
    try:
        return outcome.result(deadline - time.monotonic())
    except TimeoutError:
        raise ModelError(f"The provider did not answer in time (timeout: {provider.timeout:g} s).") from None
    except sdk.Unreachable as error:
        raise ModelError(_scrubbed(provider, f"The provider could not be reached: {error}")) from None


def _failure(provider: Provider, response: "httpx2.Response", answer: Any) -> ModelError:
    status = response.status_code
    if 300 <= status < 400:
        place = response.headers.get("location", "another address")
        return ModelError(_scrubbed(provider, f"The provider redirects to {place}. Correct the base URL."))
    words = _own_words(answer) or response.text or response.reason_phrase
    message = _scrubbed(provider, f"The provider answered {status}: {words}")
    return ModelError(message, _retry_after(response), _too_long(status, response.text[:4000]))


def _too_long(status: int, words: str) -> bool:
    if status == 429:
        return "Request too large" in words  # for the rate limit, so that waiting will never help
    return status == 413 or (status <= 500 and bool(TOO_LONG.search(words)))


def _own_words(answer: Any) -> str:
    for _ in range(4):
        if isinstance(answer, list) and answer:
            answer = answer[0]
        elif isinstance(answer, dict):
            answer = answer.get("error") or answer.get("message") or answer.get("detail")
    return answer if isinstance(answer, str) else ""


def _retry_after(response: "httpx2.Response") -> float:
    headers = response.headers
    try:
        if "retry-after-ms" in headers:
            seconds = float(headers["retry-after-ms"]) / 1000
        elif date := parsedate_tz(headers.get("retry-after", "")):
            seconds = mktime_tz(date) - time.time()
        else:
            seconds = float(headers.get("retry-after", 0))
    except (ValueError, OverflowError):
        return 0
    return min(seconds, MAX_RETRY_AFTER) if seconds > 0 else 0


def _choice(answer: dict[str, Any]) -> dict[str, Any]:
    return next(iter(objects(answer.get("choices"))), {})


def _spent_on_reasoning(answer: dict[str, Any]) -> bool:
    choice = _choice(answer)
    message = field(choice, "message")
    return choice.get("finish_reason") == "length" and bool(
        field(field(answer, "usage"), "completion_tokens_details").get("reasoning_tokens")
        or message.get("reasoning_content")
        or message.get("reasoning")
        or THINKING.match(str(message.get("content")))
    )


def _text(provider: Provider, answer: dict[str, Any]) -> str:
    choice = _choice(answer)
    message, reason = field(choice, "message"), choice.get("finish_reason")
    if not message:
        raise ModelError("The provider's answer holds no message. Check the base URL.")
    if message.get("refusal"):
        raise ModelError(_scrubbed(provider, f"The model refused: {message['refusal']}"))
    if (reason.lower() if isinstance(reason, str) else reason) not in FINISHED:
        raise ModelError(_scrubbed(provider, f"The model's reply was cut off (finish_reason: {reason})."))
    content = message.get("content")
    if isinstance(content, list):
        content = "".join(
            str(part.get("text") or "") for part in objects(content) if part.get("type") == "text"
        )
    text = _without_thinking(_storable(content)).strip() if isinstance(content, str) else ""
    text = text.removeprefix("[assistant] ")  # small models take up the transcript's headings
    if not any(character.isalnum() for character in text):
        raise ModelError("The model's reply was empty.")
    if len(text) < 400 and REFUSAL.match(text):
        raise ModelError(_scrubbed(provider, f"The model refused: {text}"))
    return text


def _parrots(text: str, messages: list[dict[str, str]]) -> bool:
    """Whether it is a copy of the paragraph that follows the data, as very small models give."""
    data, _, request = messages[-1]["content"].rpartition("\n\n")
    return (
        bool(data)
        and len(text) < 2 * len(request)
        and SequenceMatcher(None, text.split(), request.split()).ratio() > 0.85
    )


def _without_thinking(text: str) -> str:
    while opened := THINKING.match(text):
        text = text.partition(f"</{opened[1]}>")[2]
    # Some chat templates open the block themselves, so the reply holds only its end.
    thought, closed, rest = text.partition("</think>")
    if not closed:
        return text
    return thought.partition("<think>")[0] + rest if "<think>" in thought else rest


def _count(value: Any) -> int:
    return value if type(value) is int and 0 <= value < 2**31 else 0


def _storable(text: str) -> str:
    return SURROGATE.sub("\ufffd", text.replace("\x00", ""))


def _scrubbed(provider: Provider, text: str) -> str:
    key = provider.api_key
    # An HTTP library quotes a key that it cannot send, with escapes.
    return text.replace(key, "[key]").replace(repr(key)[1:-1], "[key]") if key else text
