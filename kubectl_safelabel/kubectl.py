"""The function that runs kubectl, or oc, for the jobs that those programs already do well."""

import os

from kubectl_safelabel.core.report.errors import ReportedError

# A kuberc file could add flags of its own, such as one that lets kustomize run plugins.
NO_PREFERENCES = {"KUBERC": "off"}


def find_kubectl(purpose: str) -> str:
    """Return the path of kubectl or oc. `purpose` names the job in the error if there is neither."""
    import shutil  # Imported late, because most runs never call kubectl.

    if program := shutil.which("kubectl") or shutil.which("oc"):
        return program
    raise ReportedError("no-kubectl", f"{purpose} needs kubectl or oc", "put either on the PATH")


def run_kubectl(*arguments: str, stdin: bytes = b"", purpose: str) -> bytes:
    """Run kubectl or oc and return its standard output. `purpose` names the job in error messages.

    On failure the standard output is discarded, because kubectl may have dumped an object there.
    """
    import subprocess

    program = find_kubectl(purpose)
    try:
        env = os.environ | NO_PREFERENCES
        done = subprocess.run([program, *arguments], input=stdin, capture_output=True, env=env)
    except OSError as error:
        raise ReportedError(
            "no-kubectl", f"{purpose} needs {program}: {error.strerror}", "reinstall it"
        ) from None
    if done.returncode:
        raise ReportedError("kubectl-failed", f"{purpose} failed: {_cause(done.stderr)}")
    return done.stdout


def _cause(stderr: bytes) -> str:
    """Return the line of kubectl's stderr that best explains its failure."""
    lines = stderr.decode(errors="replace").splitlines() or ["no reason given"]
    cause = next((line for line in lines if line.lower().startswith("error")), lines[-1])
    return cause.removeprefix("error: ").partition(" Printing more information")[0]
