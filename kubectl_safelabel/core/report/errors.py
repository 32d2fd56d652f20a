"""The ways in which a run ends early."""

from kubectl_safelabel.core.report.findings import NOWHERE, Finding, Place, Severity


class UsageError(Exception):
    """The command line makes no sense."""


class ReportedError(Exception):
    """A cause, and what to do about it. It ends up in the report as an error finding."""

    def __init__(
        self, code: str, message: str, suggestion: str | None = None, place: Place = NOWHERE
    ) -> None:
        super().__init__(f"{message}; {suggestion}" if suggestion else message)
        self.finding = Finding(Severity.ERROR, code, message, suggestion, place=place)


class TemplateSyntaxError(ReportedError):
    """A file does not parse because it is a template, or some other file that holds no manifest."""


class Unreachable(ReportedError):
    """The cluster could not be reached, or would not let us log in."""


class ServerFailing(Unreachable):
    """The server is there, but keeps answering with errors of its own."""


class Refusal(ReportedError):
    """The server understood a request, and said no."""

    def __init__(self, status: int, message: str, suggestion: str | None = None) -> None:
        super().__init__("forbidden" if status == 403 else "refused", message, suggestion)
        self.status = status


class Forbidden(Refusal):
    """RBAC said no, whatever the request holds."""


class Stale(Refusal):
    """The object may no longer be as it was read."""


class Cancelled(Exception):
    """The run stopped while a write was still waiting for its turn."""


class Interrupted(BaseException):
    """A signal arrived before the first write."""
