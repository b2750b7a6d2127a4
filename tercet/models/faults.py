"""The one retry layer, and what each provider's failures mean."""

import json
import logging
import random
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple, TypeVar

import httpx

from tercet.environment import variable
from tercet.errors import TercetError, redact
from tercet.models.settings import number

log = logging.getLogger(__name__)
T = TypeVar("T")
ATTEMPTS = 4
RATE_LIMITED_ATTEMPTS = 9  # their waits add up to two minutes, and most limits are for one
MAX_WAIT = 300
_OVERFLOW = re.compile(
    r"context[ _](?:length|size|window|limit)|maximum (?:context|sequence)|too many tokens|(?:prompt|input) is too long"
    r"|number of input tokens|input token count.{0,40} exceeds",
    re.IGNORECASE,
)
_TOO_LARGE = re.compile(r"request (?:entity )?too large|request_too_large", re.IGNORECASE)
_OUT_OF_ROOM = re.compile(r"try again with higher max_tokens|Could not finish the \w+(?: call)? because max_tokens")
_BAD_CALL = re.compile(  # Groq's, Ollama's and llama.cpp's
    r"tool_use_failed|output_parse_failed|Failed to call a function|tool call (?:validation|parsing) failed"
    r"|(?:parsing|parse) tool call|XML syntax error",
    re.IGNORECASE,
)
_SPENT = re.compile(r"quota_reached|insufficient_quota|credit balance is too low")
_STATED_WAIT = re.compile(r"(?:retryDelay|retry_delay|(?:try again|retry) (?:in|after))\W+((?:[\d.]+ ?(?:ms|[hms]))+)")
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
# LangChain's integrations raise these, whatever their provider's own errors look like.
_STANDARD_STATUS = {
    "ModelAuthenticationError": 401,
    "ModelPermissionDeniedError": 403,
    "ModelNotFoundError": 404,
    "ModelRateLimitError": 429,
    "ModelInvalidRequestError": 400,
    "ModelAPIError": 500,
}


class ModelError(TercetError):
    def __init__(self, message: str, said: str | None = None) -> None:
        super().__init__(message)
        self.said = redact(said or message)  # the server's own words


class Overflow(ModelError):
    """The prompt does not fit the window."""


class EmptyReply(ModelError):
    """The model said nothing, or refused, at every attempt."""


class Rejected(ModelError):
    """The server refused the form of the request, perhaps for a feature that the call can do without."""


class OutOfRoom(ModelError):
    """The model reached its limit on output, and the server gave an error in place of a reply that is cut off."""


class BadCall(ModelError):
    """The model wrote a tool call that the server could not read."""


class Unsendable(Exception):
    """A client refused to send the request."""


class Malformed(Exception):
    """A server answered with success, and with something other than a reply."""


class _Fault(NamedTuple):
    """What can be read from any client's error."""

    kinds: str  # the names of the classes of the error and of its causes
    status: int  # 0 if there was no answer
    text: str
    headers: Mapping[str, str]


class _Diagnosis(NamedTuple):
    cause: str
    fix: str  # a sentence, or a key of the provider's advice
    is_transient: bool = False
    kind: type[ModelError] = ModelError


def raise_for_status(response: httpx.Response) -> None:
    """An httpx hook that keeps the status and Retry-After, which the providers' own errors drop."""
    if response.is_error:
        response.read()
        response.raise_for_status()


def with_retries(action: Callable[[], T], model: str, advice: Mapping[str, str], attempts: int | None = None) -> T:
    """Run `action`, retrying transient faults.

    `advice` says what to do about `key`, `model`, `connection` and `tls`. An error that is none of these is raised as
    it is, unless there is advice for `other`.
    """
    if attempts is None and variable("TERCET_ATTEMPTS"):
        attempts = int(number("TERCET_ATTEMPTS", ATTEMPTS))
    attempt = 0
    while True:
        attempt += 1
        try:
            return action()
        except TercetError:
            raise
        except Exception as error:
            fault = _read(error)
            diagnosis = _diagnose(fault)
            if diagnosis.fix == "other" and "other" not in advice:
                raise
        said = _message_in(fault.text)
        detail = " ".join(redact(said).split())[:600].rstrip(".")
        wait = _stated_wait(fault)
        allowed = attempts or (RATE_LIMITED_ATTEMPTS if fault.status == 429 else ATTEMPTS)
        if not diagnosis.is_transient or attempt >= allowed or wait > MAX_WAIT:
            fix = advice.get(diagnosis.fix, diagnosis.fix)
            raise diagnosis.kind(f"{model}: {diagnosis.cause} ({detail}). {fix}".strip(), said)
        wait = max(wait, 0.5 * 2 ** (attempt - 1) * random.uniform(0.75, 1.25))
        level = logging.WARNING if wait > 5 else logging.INFO
        log.log(level, "%s: %s (%.200s). Trying again in %.1f s.", model, diagnosis.cause, detail, wait)
        time.sleep(wait)


def _diagnose(fault: _Fault) -> _Diagnosis:
    kinds, status, text, _ = fault
    recover = "Resume when it has recovered."
    if "SSLCertVerificationError" in kinds:
        return _Diagnosis("the server's certificate is not trusted, so nothing was sent", "tls")
    if _BAD_CALL.search(text):  # first, since it quotes whatever the model wrote
        return _Diagnosis("the model's tool call cannot be read", "", kind=BadCall)
    if _OUT_OF_ROOM.search(text):
        return _Diagnosis("the reply did not fit its limit", "Raise --max-output-tokens.", kind=OutOfRoom)
    if status == 402 or _SPENT.search(text):
        return _Diagnosis("the quota is spent", "Raise the plan's quota, or resume with another --model.")
    too_long = "ContextOverflowError" in kinds or (status != 429 and _OVERFLOW.search(text))
    if too_long or status == 413 or _TOO_LARGE.search(text):
        return _Diagnosis("the prompt does not fit the model's window", "Set --context-window.", kind=Overflow)
    if status in (401, 403) or "CredentialsError" in kinds or "resolve authentication" in text:
        return _Diagnosis("the key was refused", "key")
    if "Unsendable" in kinds:
        return _Diagnosis("the provider's client refused the request, so nothing was sent", "", kind=Rejected)
    # llama.cpp answers 500, and OpenRouter 404, where a template or a missing feature rules the request out.
    if status in (404, 500) and re.search(
        r"(?:not|only) supported|(?:does not|that) support|requires? --|must alternate", text
    ):
        return _Diagnosis(f"the request was refused with {status}", "", kind=Rejected)
    if status == 404:
        return _Diagnosis("the model was not found", "model")
    if status in (408, 409, 425, 429) or status >= 500:
        return _Diagnosis(f"the server answered {status}", recover, is_transient=True)
    if status >= 400:
        return _Diagnosis(f"the request was refused with {status}", "", kind=Rejected)
    if "TooLarge" in kinds:
        return _Diagnosis("the server's reply has no end", recover)
    if "Timeout" in kinds and "ConnectTimeout" not in kinds:
        return _Diagnosis(
            "the server did not answer in time", "TERCET_TIMEOUT sets the seconds to wait.", is_transient=True
        )
    if re.search(r"Malformed|RemoteProtocolError|DecodingError|JSONDecodeError|IncompleteStreamError", kinds):
        return _Diagnosis("the server's reply broke off or was malformed", recover, is_transient=True)
    if re.search(r"TransportError|ConnectionError", kinds):
        return _Diagnosis("cannot reach the server", "connection", is_transient=True)
    if re.search(r"ResponseError|APIError", kinds) or "Error event occurred" in text:
        return _Diagnosis("the server reported an error within its reply", recover, is_transient=True)
    return _Diagnosis("the client failed", "other")


def _read(error: Exception) -> _Fault:
    chain = list(_causes(error))
    kinds = " ".join(kind.__name__ for cause in chain for kind in type(cause).__mro__)
    for cause in chain:
        response: Any = getattr(cause, "response", None)
        if isinstance(getattr(response, "status_code", None), int):
            text = str(error)
            with suppress(RuntimeError):  # a streamed body that was not read
                text = response.text or text
            return _Fault(kinds, response.status_code, text, response.headers)
        if isinstance(response, dict) and "ResponseMetadata" in response:  # botocore's
            facts = response["ResponseMetadata"]
            return _Fault(kinds, facts.get("HTTPStatusCode", 0), str(error), facts.get("HTTPHeaders", {}))
    codes = [getattr(cause, name, None) for cause in chain for name in ("status_code", "code")]
    codes += [status for kind, status in _STANDARD_STATUS.items() if kind in kinds]
    status = next((code for code in codes if isinstance(code, int) and 400 <= code < 600), 0)
    at_root = re.search("TransportError|ConnectionError", kinds)
    return _Fault(kinds, status, str(chain[-1] if at_root else error) or str(error), {})


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def _message_in(body: str) -> str:
    """An error's message and the parameter that it blames. Its `type` is left out: that says "invalid" for all."""
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        data = json.loads(body)
        error = data.get("error", data)
        if isinstance(error, str):
            return error
        blamed = [f"{key}: {error[key]}" for key in ("param", "n_ctx", "failed_generation") if error.get(key)]
        return ", ".join([error["message"], *blamed])
    return body


def _stated_wait(fault: _Fault) -> float:
    with suppress(ValueError):
        return float(fault.headers.get("retry-after-ms", "")) / 1000
    with suppress(ValueError):
        return float(fault.headers.get("retry-after", ""))
    with suppress(ValueError):
        return parsedate_to_datetime(fault.headers.get("retry-after", "")).timestamp() - time.time()
    stated = _STATED_WAIT.search(fault.text)
    parts = re.findall(r"(\d+(?:\.\d+)?) ?(ms|[hms])", stated[1] if stated else "")
    return sum(float(amount) * _SECONDS[unit] for amount, unit in parts)
