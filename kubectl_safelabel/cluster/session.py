"""Requests with login and retries, each of which ends in a parsed reply or in a `ReportedError`."""

import itertools
import threading
import time
from collections.abc import Callable, Collection
from typing import NamedTuple

from kubectl_safelabel.cluster import replies
from kubectl_safelabel.cluster.backoff import Backoff
from kubectl_safelabel.cluster.credentials import Credential, Login
from kubectl_safelabel.cluster.early_reads import EarlyRead
from kubectl_safelabel.cluster.transport import NoReply, Request, Response, Transport
from kubectl_safelabel.core.objects import Json, Ref, dig
from kubectl_safelabel.core.report.errors import Cancelled, Refusal, Unreachable

DEFAULT_TIMEOUT = 15.0
# This is short so that, after a write times out, a dead server does not cost a second full timeout.
_REREAD_TIMEOUT = 5.0
_NEAR_SECONDS, _FAR_SECONDS = 0.008, 0.07


Warn = Callable[[str, Ref | None], None]


class Reply(NamedTuple):
    """A successful response's JSON body, with the warnings that the server sent."""

    body: Json
    warnings: list[str]


class TransientFailure(NamedTuple):
    """A failed request that may succeed if it is sent again."""

    error: Unreachable | Refusal
    started: float  # When the request began, by `time.monotonic`.
    maybe_applied: bool  # Whether the server may have acted on the request.
    may_yet_land: bool  # Whether the write may still be applied after a re-read shows no change.
    retry_after: float = 0  # The seconds that the server asked the client to wait.


class Expired(Refusal):
    """The error for a list whose continue token is too old. `token` is the server's replacement, if any."""

    def __init__(self, token: str | None) -> None:
        super().__init__(410, "the list expired while it was being read", "try again")
        self.token = token


class Session:
    """The layer over `Transport` that logs in, retries, and turns responses into replies or errors."""

    def __init__(self, transport: Transport, login: Login, timeout: float | None, warn: Warn) -> None:
        self.server = transport.server
        self.backoff = Backoff()
        self._transport, self._login, self._warn = transport, login, warn
        self._timeout = timeout or DEFAULT_TIMEOUT
        self._reread_timeout = timeout or _REREAD_TIMEOUT
        self._early: dict[tuple[str, str], EarlyRead] = {}

    @property
    def is_near(self) -> bool:
        """Return True if the server has answered in about the time that a TLS handshake takes to compute."""
        return self._transport.quickest_reply < _NEAR_SECONDS

    def is_far(self) -> bool:
        """Wait a moment for the first reply, and return True if it has not come by then."""
        self._login.credential()
        return not self._transport.has_tried.wait(_FAR_SECONDS)

    def open_connection(self) -> None:
        self._transport.open_connection(self._login.credential(), self._timeout)

    def read_early(self, request: Request, is_optional: bool = False) -> EarlyRead:
        """Return a GET for another thread to send. The next such request gets its reply, and is not sent."""
        timeout = self._reread_timeout if is_optional else self._timeout
        early = EarlyRead(lambda: self._send(request, self._login.credential(), timeout))
        self._early[request.path, request.accept] = early
        return early

    def forget(self, reads: Collection[EarlyRead]) -> None:
        """Drop those of these replies that were not used, so that no later request gets an old one."""
        self._early = {key: early for key, early in self._early.items() if early not in reads}

    def read(self, request: Request, rereading: bool = False) -> Reply:
        """Send a request that changes nothing, retrying transient failures until the backoff gives up.

        `rereading` marks a read that checks on a failed write. Such a read has a shorter default timeout.
        """
        attempts = itertools.count()
        while isinstance(outcome := self.once(request, rereading), TransientFailure):
            if not self.wait(outcome, next(attempts)):
                raise outcome.error
        return outcome

    def try_read(self, request: Request) -> Reply:
        """Send a read that the run can do without, with a short default timeout.

        The read is retried once, and only after a 429 or a failure to connect.
        """
        outcome = self.once(request, rereading=True)
        if isinstance(outcome, TransientFailure) and not outcome.maybe_applied:
            time.sleep(min(outcome.retry_after, _REREAD_TIMEOUT))
            outcome = self.once(request, rereading=True)
        if isinstance(outcome, TransientFailure):
            raise outcome.error
        return outcome

    def write(self, request: Request, cancel: threading.Event) -> Reply | TransientFailure:
        """Send a write, retrying only while it is certain that the write was not applied.

        Return the reply, or the failure after which the write may have been applied.
        """
        attempts = itertools.count()
        while not cancel.is_set():
            outcome = self.once(request)
            if isinstance(outcome, Reply) or outcome.maybe_applied:
                return outcome
            if not self.wait(outcome, next(attempts), cancel):
                raise outcome.error
        raise Cancelled

    def wait(self, failure: TransientFailure, attempt: int, cancel: threading.Event | None = None) -> bool:
        """Sleep before retrying after this failure. Return False if it is time to give up."""
        return self.backoff.wait(failure.started, attempt, failure.retry_after, cancel)

    def once(self, request: Request, rereading: bool = False) -> Reply | TransientFailure:
        """Try the request once, and return the reply or a transient failure. Raise any other failure."""
        # Log in before the clock starts, because logging in can take the user minutes.
        credential = self._login.credential()
        started = time.monotonic()
        early = self._early.pop((request.path, request.accept), None) if request.method == "GET" else None
        timeout = self._reread_timeout if rereading else self._timeout
        try:
            response = early.response() if early else self._send(request, credential, timeout)
        except NoReply as error:
            # The server has never answered, so the address is probably wrong and retrying will not help.
            if not (error.sent or self.backoff.has_succeeded):
                raise
            return TransientFailure(error, started, maybe_applied=error.sent, may_yet_land=error.sent)
        body = replies.body_of(response)
        if response.status == 429 or response.status >= 500 or (response.status < 300 and body is None):
            trouble = replies.error_of(response, self.server)
            return TransientFailure(
                trouble,
                started,
                maybe_applied=response.status != 429,
                may_yet_land=not replies.is_final(response),
                retry_after=replies.retry_after(response),
            )
        # Re-reads do not reset the backoff, or a write that always fails would be retried forever.
        if not rereading:
            self.backoff.succeeded()
        warnings = replies.warnings_of(response)
        if not request.is_quiet:
            for warning in warnings:
                self._warn(warning, request.about)
        if response.status == 410:
            raise Expired(dig(body, "metadata.continue"))
        if response.status >= 300 or body is None:
            raise replies.error_of(response, self.server)
        return Reply(body, warnings)

    def _send(self, request: Request, credential: Credential, timeout: float) -> Response:
        """Send the request. After a 401, log in again, and resend it if the credential has changed."""
        response = self._transport.send(request, credential, timeout)
        if response.status == 401:
            fresh = self._login.credential(turned_down=credential)
            if (fresh.authorization, fresh.pair) != (credential.authorization, credential.pair):
                return self._transport.send(request, fresh, timeout)
        return response
