"""The exceptions that end a run, or a part of it, early."""

from kubectl_safelabel.core.report.findings import NOWHERE, Finding, Place, Severity


class UsageError(Exception):
    """The command line is invalid."""


class ReportedError(Exception):
    """An error with a code, a message and a suggestion. It goes into the report as an error finding."""

    def __init__(
        self, code: str, message: str, suggestion: str | None = None, place: Place = NOWHERE
    ) -> None:
        super().__init__(f"{message}; {suggestion}" if suggestion else message)
        self.finding = Finding(Severity.ERROR, code, message, suggestion, place=place)


class TemplateSyntaxError(ReportedError):
    """A file does not parse because it is a template, or some other file that holds no manifest."""


class Unreachable(ReportedError):
    """The cluster could not be reached, or the login failed."""


class ServerFailing(Unreachable):
    """The server is reachable, but keeps answering with server errors."""


class Refusal(ReportedError):
    """The server understood a request and refused it."""

    def __init__(self, status: int, message: str, suggestion: str | None = None) -> None:
        super().__init__("forbidden" if status == 403 else "refused", message, suggestion)
        self.status = status


class Forbidden(Refusal):
    """RBAC forbids the request, whatever its content."""


class Stale(Refusal):
    """A request was refused, possibly because the object has changed since it was read."""


class Cancelled(Exception):
    """The run stopped while a write was still waiting for its turn."""


class Interrupted(BaseException):
    """A signal arrived before the first write."""


def out_of_memory() -> ReportedError:
    """Return the error for input that does not fit in the memory which the process may use."""
    return ReportedError("too-large", "there is not enough memory", "split the input, or raise the limit")
