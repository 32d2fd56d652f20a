"""What a reply means: its body, its warnings, or why the server said no."""

import email.utils
import json
import re
import time

from kubectl_safelabel.cluster.transport import Response
from kubectl_safelabel.core.objects import Json, dig
from kubectl_safelabel.core.report.errors import Forbidden, Refusal, ServerFailing, Stale, Unreachable

_WARNING = re.compile(r'299 \S+ "((?:[^"\\]|\\.)*)"')
_LONGEST_MESSAGE = 1000
_LONGEST_WAIT = 24 * 3600
# To say what is invalid, the server prints the value, which can be a whole Secret or pod template.
_PRINTED_VALUE = re.compile(
    r'(Invalid|Unsupported|Duplicate) value: ("(?:[^"\\]|\\.)*"|[\w.\[\]]*[{\[].*[}\]])', re.S
)
_LABEL_FIELD = re.compile(r"(labels|selector|matchLabels)(\[[^]]*\])?: $")


def body_of(response: Response) -> Json | None:
    try:
        body = json.loads(response.data)
    except ValueError:
        return None
    return body if isinstance(body, dict) else None


def warnings_of(response: Response) -> list[str]:
    header = response.headers.get("Warning", "").encode("latin-1").decode(errors="replace")
    return [re.sub(r"\\(.)", r"\1", text) for text in _WARNING.findall(header)]


def retry_after(response: Response) -> float:
    header = response.headers.get("Retry-After", "").strip()
    if header.isdecimal():
        return min(float(header), _LONGEST_WAIT)
    date = email.utils.parsedate_tz(header)
    return min(max(email.utils.mktime_tz(date) - time.time(), 0), _LONGEST_WAIT) if date else 0


def is_final(response: Response) -> bool:
    """Whether the API server itself has finished with a request.

    A gateway's error, or a timeout, leaves that open.
    """
    status = body_of(response) or {}
    gave_up_waiting = re.search(r"time(d ?)?out|deadline|cancel", str(status), re.I)
    return response.status in (429, 500) and status.get("kind") == "Status" and not gave_up_waiting


def error_of(response: Response, server: str) -> Refusal | Unreachable:
    body = body_of(response) or {}
    status, message = response.status, _message(body)
    if status == 401:
        return Unreachable(
            "login-failed", f"{server} does not accept this login, which may have expired", "log in again"
        )
    if 300 <= status < 400:
        return Unreachable("unreachable", f"{server} redirects elsewhere", "use the API server's own address")
    if status < 300:
        return ServerFailing("unreachable", f"{server} does not answer as an API server", "check the address")
    # A webhook that is down refuses the change in the name of admission; the server itself is well.
    if status == 429 or (status >= 500 and "webhook" not in message):
        answer = f"{status} ({message})" if message else status
        return ServerFailing("server-error", f"{server} keeps answering {answer}", "try again later")
    if status == 403 and re.search(r'cannot \w+ (resource|path) "', message):
        return Forbidden(status, message, "ask for that permission, or use another --context")
    # A failed `test` in a patch is a 422 that gives no cause.
    unexplained = status == 422 and not dig(body, "details.causes")
    stale = (status in (404, 409) or unexplained) and "denied" not in message
    return (Stale if stale else Refusal)(status, message or f"the server answered {status}")


def _message(status: Json) -> str:
    """The server's own words, with each cause once and no object's contents."""
    causes = dig(status, "details.causes") if status.get("reason") == "Invalid" else None
    lines = [": ".join(filter(None, [cause.get("field"), cause.get("message")])) for cause in causes or ()]
    lines = list(dict.fromkeys(lines)) or [str(status.get("message") or "")]
    return "; ".join(_PRINTED_VALUE.sub(_without_value, line) for line in lines)[:_LONGEST_MESSAGE]


def _without_value(found: re.Match[str]) -> str:
    return found[0] if _LABEL_FIELD.search(found.string, 0, found.start()) else f"{found[1]} value"
