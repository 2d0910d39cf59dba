"""Hindsight's REST API over httpx, with deadlines, and errors that hold no key or payload."""

from __future__ import annotations

import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import quote, urlsplit

import msgspec

from pi_memory.hindsight.api.waits import Waits, in_words
from pi_memory.hindsight.errors import (
    NO_EXTRA,
    Busy,
    Forbidden,
    NotConfigured,
    Outage,
    OverQuota,
    Rejected,
    Unauthorised,
)
from pi_memory.model.errors import BadInput, TooLarge
from pi_memory.model.limits import check_text
from pi_memory.text.secrets.scan import redact
from pi_memory.text.wrapper import inert

if TYPE_CHECKING:
    import httpx

T = TypeVar("T")

ID_CHARS = 1_000
BANK_BYTES = 192
REPLY_BYTES = 64_000_000
THREAD = "hindsight"
_BUSY = (429, 503)
_LOST = (408, 502, 504)
_REASON_CHARS = 300
_LOOPBACK = re.compile(r"localhost|127(\.\d+){3}|::1")


def check_id(value: str, what: str = "id") -> str:
    """Refuse an id that would address something else. DELETE on `documents/..` removes the bank."""
    check_text(value, ID_CHARS, what)
    if not value.isprintable() or {"", ".", ".."} & set(re.split(r"[/\\]", value)):
        raise BadInput(f"{redact(value)[:60]!r} cannot be the {what}. Give the exact id.")
    return value


def check_document_id(value: str) -> str:
    if check_id(value, "document id").endswith(("/chunks", "/history", "/reprocess")):
        raise BadInput("Hindsight reads the end of that document id as a route. Choose another.")
    return value


def check_bank(bank: str) -> str:
    if "/" in check_id(bank, "bank id") or bank[0] == "_" or len(bank.encode()) > BANK_BYTES:
        raise BadInput(
            f"{redact(bank)[:60]!r} cannot be a bank id. "
            f"Use up to {BANK_BYTES} bytes, with no slash and no leading underscore."
        )
    return bank


def segment(value: str, what: str = "id") -> str:
    # The server decodes an escaped slash before it routes, so most ids cannot hold one.
    if "/" in check_id(value, what):
        raise BadInput(f"The {what} cannot hold a slash. Give the exact id.")
    return quote(value, safe="")


def bank_path(bank: str, rest: str = "") -> str:
    return f"/v1/default/banks/{segment(check_bank(bank))}/{rest}".rstrip("/")


def document_path(bank: str, document_id: str) -> str:
    return bank_path(bank, f"documents/{quote(check_document_id(document_id), safe='')}")


def chunk_path(chunk_id: str) -> str:
    """A chunk's id holds its document's, slashes included."""
    return f"/v1/default/chunks/{quote(check_id(chunk_id, 'chunk id'), safe='')}"


def in_background(work: Callable[[], T]) -> Future[T]:
    """Run on a thread that cannot keep the process alive, as one of a pool would."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name=THREAD, daemon=True).start()
    return future


class Client:
    """Opens no socket before its first request, and follows no redirect."""

    def __init__(self, url: str, key: str | None, seconds: float, waits: Waits) -> None:
        self.url = url
        self._waits = waits
        self._key = key
        self._seconds = seconds
        self._deadline = float("inf")
        self._http: httpx.Client | None = None
        self._opening = threading.Lock()

    @contextmanager
    def within(self, seconds: float) -> Iterator[None]:
        """All the requests inside share this much time."""
        outer = self._deadline
        self._deadline = min(outer, time.monotonic() + seconds)
        try:
            yield
        finally:
            self._deadline = outer

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def request(self, method: str, path: str, **options: Any) -> Any:
        """The decoded reply. The options are httpx's: `params`, `json`, `data` and `files`."""
        if left := self._waits.left(path):
            raise Busy(f"Hindsight at {self.url} has asked for a pause. {_when(left)}", left)
        seconds = min(self._seconds, self.seconds_left)
        late = Outage(f"Hindsight at {self.url} did not answer in time. Try again later.")
        if seconds <= 0:
            raise late
        try:
            # httpx times each read alone, and a name look-up not at all.
            exchange = in_background(lambda: self._exchange(method, path, seconds, options))
            status, headers, body = exchange.result(seconds)
        except TimeoutError:
            raise late from None
        if status in _BUSY:
            asked = self._waits.note(path, headers)
            raise Busy(f"{self._says('is not available', status, body)} {_when(asked)}", asked)
        return self._reply(status, body)

    def find(self, method: str, path: str, **options: Any) -> Any:
        """Like `request`, with None for what is not there. A bank exists from its first write."""
        try:
            return self.request(method, path, **options)
        except Rejected as error:
            if error.status == 404:
                return None
            raise

    def shaped(self, reply: Any, shape: type[T]) -> T:
        try:
            return msgspec.convert(reply, shape)
        except msgspec.ValidationError:
            raise self._stranger() from None

    def check_health(self) -> None:
        try:
            self.request("GET", "/health")
        except Rejected as error:
            raise self._stranger(error.status) from None

    def close(self) -> None:
        if self._http:
            self._http.close()

    def _exchange(
        self, method: str, path: str, seconds: float, options: dict[str, Any]
    ) -> tuple[int, Mapping[str, str], bytes]:
        http, end, body = self._opened(), time.monotonic() + seconds, bytearray()
        import httpx

        try:
            with http.stream(method, self.url + path, timeout=seconds, **options) as response:
                for chunk in response.iter_bytes():
                    body += chunk
                    if len(body) > REPLY_BYTES:
                        raise TooLarge(f"The reply is over {REPLY_BYTES:,} bytes. Ask for less.")
                    if time.monotonic() > end:
                        raise TimeoutError
                return response.status_code, response.headers, bytes(body)
        except httpx.TimeoutException:
            raise TimeoutError from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise Outage(
                f"Hindsight at {self.url} could not be reached ({self.safe(str(error))}). "
                "Check that it is running."
            ) from None

    def _opened(self) -> httpx.Client:
        import ssl

        try:
            import httpx
        except ImportError:
            raise NotConfigured(NO_EXTRA) from None
        with self._opening:
            url = urlsplit(self.url)
            self._http = self._http or httpx.Client(
                headers={"Authorization": f"Bearer {self._key}"} if self._key else {},
                # Loading the trusted roots is slow, and plain HTTP has no use for them.
                verify=url.scheme == "https" or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
                trust_env=url.scheme == "https" or not _LOOPBACK.fullmatch(url.hostname or ""),
            )
            return self._http

    def _reply(self, status: int, body: bytes) -> Any:
        if status == 401:
            cause = "refused the API key" if self._key else "wants an API key"
            said = self._says(cause, status, body)
            raise Unauthorised(f"{said} Set HINDSIGHT_API_KEY to a valid one.")
        if status == 402:
            said = self._says("wants payment or more quota", status, body)
            raise OverQuota(f"{said} See to the account, and try again.")
        if status == 403:
            said = self._says("refused the request", status, body)
            raise Forbidden(f"{said} Ask whoever runs it what this key may do.")
        if status in _LOST:
            raise Outage(f"{self._says('is not available', status, body)} Try again later.")
        try:
            reply = msgspec.json.decode(body)
        except (ValueError, msgspec.DecodeError, RecursionError):
            if status < 500 and status != 413:
                raise self._stranger(status) from None
            reply = None
        if status < 300:
            return reply
        detail = self._reason(body) or "no reason given"
        advice = "See the server's log." if status >= 500 else "Check the ids and options."
        raise Rejected(f"Hindsight answered {status}: {detail}. {advice}", status)

    def _says(self, what: str, status: int, body: bytes) -> str:
        reason = self._reason(body)
        return f"Hindsight at {self.url} {what} ({status}){f': {reason}' if reason else ''}."

    def _reason(self, body: bytes) -> str:
        """A proxy may give it as plain text. A web page is no reason."""
        with suppress(ValueError, msgspec.DecodeError, RecursionError):
            return self.safe(_detail(msgspec.json.decode(body))).rstrip(".")
        text = self.safe(body[: _REASON_CHARS * 50].decode(errors="replace"))
        return "" if text.startswith(("<", "{", "[{")) else text.rstrip(".")

    def _stranger(self, status: int | None = None) -> Outage:
        code = f" ({status})" if status else ""
        return Outage(f"{self.url} does not answer as a working Hindsight{code}. Check the URL.")

    def without_key(self, text: str) -> str:
        return redact(text.replace(self._key, "[api key]") if self._key else text)

    def safe(self, text: str) -> str:
        """The server's words as one short line. The cut comes last, so it halves no secret."""
        cleaned = self.without_key(inert(self.without_key(text[: _REASON_CHARS * 50])))
        return cleaned if len(cleaned) <= _REASON_CHARS else f"{cleaned[:_REASON_CHARS]}…"


def _when(seconds: float) -> str:
    return f"Try again in {in_words(seconds)}." if seconds else "Try again later."


def _detail(reply: Any) -> str:
    """The reason in an error. A 422 also echoes the payload, which is left out."""
    detail = reply
    while isinstance(detail, dict):
        names = ("detail", "violations", "message", "reason", "error")
        detail = next(filter(None, map(detail.get, names)), None)
    if not isinstance(detail, list):
        return detail if isinstance(detail, str) else ""
    return "; ".join(_fault(fault) for fault in detail if isinstance(fault, dict))


def _fault(fault: dict[str, Any]) -> str:
    place = fault.get("loc")
    where = ".".join(map(str, place)) if isinstance(place, list) else ""
    return f"{where} {fault.get('msg') or fault.get('message', '')}"
