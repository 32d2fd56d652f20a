"""Requests that log in, try again, and end in a body or in one of our own errors."""

import itertools
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from kubectl_safelabel.cluster import replies
from kubectl_safelabel.cluster.backoff import Backoff
from kubectl_safelabel.cluster.credentials import Credential, Login
from kubectl_safelabel.cluster.transport import NoReply, Request, Response, Transport
from kubectl_safelabel.core.objects import Json, Ref, dig
from kubectl_safelabel.core.report.errors import Cancelled, Refusal, Unreachable

DEFAULT_TIMEOUT = 15.0
_REREAD_TIMEOUT = 5.0  # After a write has timed out, a dead server should not cost as much again.


Warn = Callable[[str, Ref | None], None]


class Reply(NamedTuple):
    body: Json
    warnings: list[str]


class TransientFailure(NamedTuple):
    """A failure that another try may get past."""

    error: Unreachable | Refusal
    started: float
    maybe_applied: bool
    may_yet_land: bool  # Even after a re-read that shows nothing.
    retry_after: float = 0


class Expired(Refusal):
    """A list's continue token is too old. The server offers another."""

    def __init__(self, token: str | None) -> None:
        super().__init__(410, "the list expired while it was being read", "try again")
        self.token = token


class Session:
    def __init__(self, transport: Transport, login: Login, timeout: float | None, warn: Warn) -> None:
        self.server = transport.server
        self.backoff = Backoff()
        self._transport, self._login, self._warn = transport, login, warn
        self._timeout = timeout or DEFAULT_TIMEOUT
        self._reread_timeout = timeout or _REREAD_TIMEOUT

    def read(self, request: Request, rereading: bool = False) -> Reply:
        """For a request that changes nothing, and so can be sent as often as it takes."""
        attempts = itertools.count()
        while isinstance(outcome := self.once(request, rereading), TransientFailure):
            if not self.wait(outcome, next(attempts)):
                raise outcome.error
        return outcome

    def try_read(self, request: Request) -> Reply:
        """For what a run can do without: a short wait, and a second try only if the server asks."""
        outcome = self.once(request, rereading=True)
        if isinstance(outcome, TransientFailure) and not outcome.maybe_applied:
            time.sleep(min(outcome.retry_after, _REREAD_TIMEOUT))
            outcome = self.once(request, rereading=True)
        if isinstance(outcome, TransientFailure):
            raise outcome.error
        return outcome

    def write(self, request: Request, cancel: threading.Event) -> Reply | TransientFailure:
        """Sent again only while it is certain not to have been applied."""
        attempts = itertools.count()
        while not cancel.is_set():
            outcome = self.once(request)
            if isinstance(outcome, Reply) or outcome.maybe_applied:
                return outcome
            if not self.wait(outcome, next(attempts), cancel):
                raise outcome.error
        raise Cancelled

    def wait(self, failure: TransientFailure, attempt: int, cancel: threading.Event | None = None) -> bool:
        return self.backoff.wait(failure.started, attempt, failure.retry_after, cancel)

    def once(self, request: Request, rereading: bool = False) -> Reply | TransientFailure:
        credential = self._login.credential()  # Before the clock starts: it can take the user minutes.
        started = time.monotonic()
        try:
            response = self._send(request, credential, self._reread_timeout if rereading else self._timeout)
        except NoReply as error:
            if not (error.sent or self.backoff.has_succeeded):  # A wrong address does not get better.
                raise
            return TransientFailure(error, started, error.sent, error.sent)
        body = replies.body_of(response)
        if response.status == 429 or response.status >= 500 or (response.status < 300 and body is None):
            trouble = replies.error_of(response, self.server)
            return TransientFailure(
                trouble,
                started,
                response.status != 429,
                not replies.is_final(response),
                replies.retry_after(response),
            )
        if not rereading:  # Or a write that always fails would be kept alive by its own re-reads.
            self.backoff.succeeded()
        warnings = replies.warnings_of(response)
        for warning in warnings:
            self._warn(warning, request.about)
        if response.status == 410:
            raise Expired(dig(body, "metadata.continue"))
        if response.status >= 300 or body is None:
            raise replies.error_of(response, self.server)
        return Reply(body, warnings)

    def _send(self, request: Request, credential: Credential, timeout: float) -> Response:
        response = self._transport.send(request, credential, timeout)
        if response.status == 401:
            fresh = self._login.credential(turned_down=credential)
            if (fresh.authorization, fresh.pair) != (credential.authorization, credential.pair):
                return self._transport.send(request, fresh, timeout)
        return response
