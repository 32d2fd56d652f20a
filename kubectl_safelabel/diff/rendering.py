"""Manifests that a program prints: running `--render`, and tracing the output back to a chart's templates."""

import functools
import itertools
import os
import re
from collections.abc import Callable, Iterable, Sequence

from kubectl_safelabel.core.objects import dig
from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.core.report.findings import Finding, Place
from kubectl_safelabel.diff import git
from kubectl_safelabel.manifests.kustomize.build import first_mention
from kubectl_safelabel.manifests.kustomize.kustomizations import read_quietly
from kubectl_safelabel.manifests.manifest_file import ManifestFile
from kubectl_safelabel.manifests.sources import BUILT, Source
from kubectl_safelabel.manifests.work_tree import git_root
from kubectl_safelabel.programs import run_limited

_SOURCE = re.compile(r"^# Source: ([^/\s]+)/(\S+)", re.M)


def printed_by(name: str, program: Callable[[], bytes]) -> ManifestFile:
    """Return a program's output as a file. The program runs once, when the file is first read."""
    return ManifestFile(Source(name + BUILT, functools.cache(program)))


def rendered_files(
    commands: Sequence[str], folder: str | None = None, prefix: str = ""
) -> list[ManifestFile]:
    """Return the output of each `--render` command, as it is when the command runs in this folder."""
    files = []
    for number, command in enumerate(commands, 1):
        # The rest of a command may hold a password, so its name is only its first plain words.
        words = itertools.takewhile(re.compile(r"[\w./][\w./-]*").fullmatch, command.split()[:2])
        name = " ".join([prefix + "--render", *[f"#{number}"] * (len(commands) > 1), *words])
        files.append(printed_by(name, functools.partial(_run, command, name, folder)))
    return files


def _run(command: str, name: str, folder: str | None) -> bytes:
    ran = run_limited(command, {}, folder)
    if ran.exceeded or ran.code:
        message = f"{name} failed: {ran.exceeded or f'its exit code is {ran.code}'}"
        raise ReportedError(
            "render-failed", message, "run it by itself to see its messages, which may quote secrets"
        )
    if not ran.output.strip():
        raise ReportedError(
            "render-failed", f"{name} printed nothing", "have it print the manifests on stdout"
        )
    return ran.output


def documents_by_template(text: str) -> dict[str, list[str]]:
    """Return the documents that helm has printed, by the path from the chart of each one's template."""
    pieces, found = _SOURCE.split(text)[1:], dict[str, list[str]]()
    for template, document in zip(pieces[1::3], pieces[2::3], strict=True):
        found.setdefault(template, []).append(document.strip().removesuffix("---").strip())
    return found


def without_releases(text: str, versions: Iterable[str]) -> str:
    """Return a render without what differs in every release: the chart's versions, and checksums."""
    spellings = {spelling for version in versions for spelling in (version, version.replace("+", "_"))}
    patterns = (rf"(?<![\d.]){re.escape(version)}(?![\d.])" for version in spellings if "." in version)
    return re.sub(
        "|".join([r"(?im:checksum.*\b[0-9a-f]{64}\b)", *sorted(patterns, key=len, reverse=True)]), "", text
    )


def in_template(finding: Finding, printed: ManifestFile, chart: str | None = None) -> Finding:
    """Return a finding about a program's output, placed in the template that `# Source:` names, if any."""
    if finding.place.file != printed.name or not finding.place.line:
        return finding
    above = "\n".join(printed.source.read().split("\n", finding.place.line)[:-1])
    name, template = (_SOURCE.findall(above) or [("", "")])[-1]
    if not (folder := chart or (name and _local_charts().get(name))):
        return finding
    file = os.path.normpath(os.path.join(folder, template))
    if not (file.startswith(folder + os.sep) and os.path.isfile(file)):
        file = os.path.join(folder, "Chart.yaml")  # The template is in a dependency's archive.
    entry = finding.entry
    words = [entry.key, *reversed((entry.field or "").split("."))] if entry else []
    places = (first_mention([file], [word]) for word in words if word)
    return finding._replace(place=next(filter(None, places), Place(os.path.relpath(file), 1)))


def _local_charts() -> dict[str, str]:
    """Return the folder of each chart in this repository, by the chart's name."""
    if not (root := git_root(os.getcwd())):
        return {}
    files = (
        os.path.join(root, path) for path in git.files_matching(root, "*Chart.yaml", "--cached", "--others")
    )
    return {str(dig(data, "name")): os.path.dirname(file) for file in files for data in read_quietly(file)}
