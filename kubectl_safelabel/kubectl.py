"""Running kubectl, or oc, for the jobs that it already does well."""

import shutil

from kubectl_safelabel.core.report.errors import ReportedError


def run_kubectl(*arguments: str, stdin: bytes = b"", purpose: str) -> bytes:
    """Its standard output. On failure that is thrown away, since kubectl may have dumped an object there."""
    import subprocess  # Most runs do without.

    program = shutil.which("kubectl") or shutil.which("oc")
    if not program:
        raise ReportedError("no-kubectl", f"{purpose} needs kubectl or oc", "put either on the PATH")
    try:
        done = subprocess.run([program, *arguments], input=stdin, capture_output=True)
    except OSError as error:
        raise ReportedError(
            "no-kubectl", f"{purpose} needs {program}: {error.strerror}", "reinstall it"
        ) from None
    if done.returncode:
        raise ReportedError("kubectl-failed", f"{purpose} failed: {_cause(done.stderr)}")
    return done.stdout


def _cause(stderr: bytes) -> str:
    lines = stderr.decode(errors="replace").splitlines() or ["no reason given"]
    cause = next((line for line in lines if line.lower().startswith("error")), lines[-1])
    return cause.removeprefix("error: ").partition(" Printing more information")[0]
