"""Reading and validation of a saved report."""

import json
from typing import Any

from kubectl_safelabel.core.objects import dig
from kubectl_safelabel.core.report import saved
from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.core.report.findings import Place
from kubectl_safelabel.core.report.outcomes import PastRun
from kubectl_safelabel.core.text import quoted


def read_past_run(text: str, file: str) -> PastRun:
    """Parse a saved report, and raise ReportedError if it cannot be used."""
    try:
        data = json.loads(text)
    except (ValueError, RecursionError):
        raise damaged(file, "it is not JSON, or is cut short") from None
    check_kind_and_version(data, file)
    if "diff" in data:
        message = "this report is from --diff, which only predicts what another tool will do"
        raise ReportedError("bad-report", message, "apply or revert the manifests themselves", Place(file))
    if "steps" in data:
        message = "this report is from --migrate, whose steps must not be made all at once"
        fix = "run --migrate, with NEW=OLD to go back, or undo one step by its ID"
        raise ReportedError("bad-report", message, fix, Place(file))
    try:
        return PastRun(file, data, saved.from_json(data))
    except saved.Malformed as error:
        raise damaged(file, str(error)) from None


def check_kind_and_version(data: Any, file: str) -> None:
    """Refuse data whose `kind` and `apiVersion` are not those of a report that this release can read."""
    version = dig(data, "apiVersion")
    if dig(data, "kind") != saved.KIND or not str(version).startswith("safelabel/"):
        raise damaged(file, f"it is not a {saved.KIND}")
    if version != saved.API_VERSION:
        message = f"this report is {quoted(version)}, from a newer kubectl safelabel"
        raise ReportedError("bad-report", message, "upgrade to use it", Place(file))


def check_cluster(past: PastRun, server: str) -> None:
    """Refuse a saved run that was not made on this server."""
    if past.report.server != server:
        message = f"this run was on {past.report.server or 'no cluster'}, and the current cluster is {server}"
        raise ReportedError(
            "bad-report",
            message,
            "choose its cluster with --context" if past.report.server else None,
            Place(past.file),
        )


def damaged(file: str, why: str) -> ReportedError:
    """Return the error for a saved report that cannot be used."""
    fix = "give the output of -o report, or a record from the history"
    return ReportedError("bad-report", f"this report cannot be used: {why}", fix, Place(file))
