"""Functions that interpret a response: its body, its warnings, and the reason for a failure."""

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
# A validation error quotes the invalid value, which can be a whole Secret or pod template.
_PRINTED_VALUE = re.compile(
    r'(Invalid|Unsupported|Duplicate) value: ("(?:[^"\\]|\\.)*"|[\w.\[\]]*[{\[].*[}\]])', re.S
)
_LABEL_FIELD = re.compile(r"(labels|selector|matchLabels)(\[[^]]*\])?: $")


def body_of(response: Response) -> Json | None:
    """Return the response's JSON object, or None if the body is anything else."""
    try:
        body = json.loads(response.data)
    except ValueError:
        return None
    return body if isinstance(body, dict) else None


def warnings_of(response: Response) -> list[str]:
    """Return the texts of the response's Warning headers."""
    header = response.headers.get("Warning", "").encode("latin-1").decode(errors="replace")
    return [re.sub(r"\\(.)", r"\1", text) for text in _WARNING.findall(header)]


def retry_after(response: Response) -> float:
    """Return the seconds to wait according to the Retry-After header: 0 without one, and at most a day."""
    header = response.headers.get("Retry-After", "").strip()
    if header.isdecimal():
        return min(float(header), _LONGEST_WAIT)
    date = email.utils.parsedate_tz(header)
    return min(max(email.utils.mktime_tz(date) - time.time(), 0), _LONGEST_WAIT) if date else 0


def is_final(response: Response) -> bool:
    """Return True if the failure shows that the API server itself has finished with the request.

    After a gateway's error or a timeout, the request may still be running.
    """
    status = body_of(response) or {}
    gave_up_waiting = re.search(r"time(d ?)?out|deadline|cancel", str(status), re.I)
    return response.status in (429, 500) and status.get("kind") == "Status" and not gave_up_waiting


def error_of(response: Response, server: str) -> Refusal | Unreachable:
    """Return the error to raise for a response that failed or has no usable body."""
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
    # A 5xx about a webhook is a refusal by admission, and does not mean that the server is failing.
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
    """Return the server's message, with each cause given once and without the object's contents."""
    causes = dig(status, "details.causes") if status.get("reason") == "Invalid" else None
    lines = [": ".join(filter(None, [cause.get("field"), cause.get("message")])) for cause in causes or ()]
    lines = list(dict.fromkeys(lines)) or [str(status.get("message") or "")]
    return "; ".join(_PRINTED_VALUE.sub(_without_value, line) for line in lines)[:_LONGEST_MESSAGE]


def _without_value(found: re.Match[str]) -> str:
    """Return the matched text without the value that it quotes, unless the field holds labels."""
    return found[0] if _LABEL_FIELD.search(found.string, 0, found.start()) else f"{found[1]} value"
