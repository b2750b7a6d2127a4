"""The one retry layer, and what each provider's failures mean."""

import random
import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar

import httpx

from tercet.errors import TercetError
from tercet.models.settings import number

T = TypeVar("T")
MAX_WAIT = 120
_OVERFLOW = re.compile(
    r"context[ _](?:length|size|window)|maximum (?:context|sequence)|too many tokens|prompt is too long"
    r"|number of input tokens",
    re.IGNORECASE,
)


class ModelError(TercetError):
    pass


class Overflow(ModelError):
    """The prompt does not fit the window."""


class EmptyReply(ModelError):
    """The model said nothing, or refused, at every attempt."""


class Rejected(ModelError):
    """The server refused the form of the request, perhaps for its schema or its tools."""


def raise_for_status(response: httpx.Response) -> None:
    """An httpx hook that keeps the status and Retry-After, which the providers' own errors drop."""
    if response.is_error:
        response.read()
        response.raise_for_status()


def with_retries(action: Callable[[], T], model: str, advice: dict[str, str]) -> T:
    """Run `action`, retrying passing faults. `advice` says what to do about `key`, `model`, `connection` and `tls`."""
    attempts = int(number("TERCET_ATTEMPTS", 4))
    attempt = 0
    while True:
        attempt += 1
        try:
            return action()
        except TercetError:
            raise
        except Exception as error:
            failure, wait = _diagnose(error, model, advice)
            if failure is None:
                raise
            if wait is None or wait > MAX_WAIT or attempt >= attempts:
                raise failure from None
            time.sleep(max(wait, 0.5 * 2 ** (attempt - 1) * random.uniform(0.75, 1.25)))


def _diagnose(error: Exception, model: str, advice: dict[str, str]) -> tuple[ModelError | None, float | None]:
    """The error to report, and the least wait before another attempt; None for the wait if that would be futile."""
    chain = list(_causes(error))
    kinds = " ".join(kind.__name__ for cause in chain for kind in type(cause).__mro__)
    response: Any = next((r for cause in chain if hasattr(r := getattr(cause, "response", None), "status_code")), None)
    status, detail = 0, str(error)
    if response is not None:
        status = response.status_code
        with suppress(RuntimeError):  # a streamed body that was not read
            detail = response.text
    detail = " ".join(detail.split())[:600]

    def failed(cause: str, fix: str, kind: type[ModelError] = ModelError) -> ModelError:
        return kind(f"{model}: {cause} ({detail.rstrip('.')}). {advice.get(fix, fix)}".strip())

    if "SSLCertVerificationError" in kinds:
        detail = str(chain[-1])
        return failed("the server's certificate is not trusted, so nothing was sent", "tls"), None
    if re.search(r"quota_reached|insufficient_quota", detail) or status == 402:
        return failed("the quota is spent", "Raise the plan's quota, or resume with another --model."), None
    if status != 429 and _OVERFLOW.search(detail):
        return failed("the prompt does not fit the model's window", "Set --context-window.", Overflow), None
    if status in (401, 403) or "InvalidCredentialsError" in kinds:
        return failed("the key was refused", "key"), None
    if status == 404:
        return failed("the model was not found", "model"), None
    if status in (408, 409, 425, 429) or status >= 500:
        wait = _retry_after(response.headers.get("retry-after", ""))
        return failed(f"the server kept answering {status}", "Resume when it has recovered."), wait
    if status:
        return failed(f"the request was refused with {status}", "", Rejected), None
    if "Timeout" in kinds and "ConnectTimeout" not in kinds:
        return failed("the server did not answer in time", "TERCET_TIMEOUT sets the seconds to wait."), 0
    if re.search(r"TransportError|ConnectionError", kinds):
        detail = str(chain[-1])
        return failed("cannot reach the server", "connection"), 0
    if re.search(r"ResponseError|APIError|JSONDecodeError", kinds):
        return failed("the server's reply broke off or was malformed", "Resume when it has recovered."), 0
    return (failed("the client failed", "other") if "other" in advice else None), None


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def _retry_after(header: str) -> float:
    with suppress(ValueError):
        return float(header)
    with suppress(ValueError):
        return parsedate_to_datetime(header).timestamp() - time.time()
    return 0
