"""Having kubectl run kustomize."""

from collections.abc import Sequence

from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.kubectl import NO_PREFERENCES, find_kubectl
from kubectl_safelabel.manifests.kustomize.failures import build_failure
from kubectl_safelabel.programs import OFFLINE, run_limited


def run_kustomize(
    folder: str, name: str, files: Sequence[str] = (), may_fetch: bool = True, may_read_above: bool = False
) -> bytes:
    """Return what a folder builds. `name` and `files` are for the message if it does not build."""
    flags = ["--load-restrictor=LoadRestrictionsNone"] * may_read_above
    command = [find_kubectl(f"building {name}"), "kustomize", *flags, "--", folder]
    try:
        ran = run_limited(command, NO_PREFERENCES if may_fetch else NO_PREFERENCES | OFFLINE)
    except OSError as error:
        raise ReportedError(
            "no-kubectl", f"building {name} needs {command[0]}: {error.strerror}", "reinstall it"
        ) from None
    if ran.code or ran.exceeded:
        raise build_failure(name, ran, files)
    return ran.output
