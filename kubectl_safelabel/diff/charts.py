"""Rendering a local chart with helm, and saying why that fails without quoting helm or the chart's values."""

import functools
import glob
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from typing import NamedTuple

from kubectl_safelabel.core.objects import Json, dig, list_at
from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.core.report.findings import Place
from kubectl_safelabel.core.text import shell_word
from kubectl_safelabel.diff import git
from kubectl_safelabel.diff.changed_files import is_irrelevant
from kubectl_safelabel.manifests.kustomize.build import text_of
from kubectl_safelabel.manifests.kustomize.kustomizations import read_quietly
from kubectl_safelabel.manifests.work_tree import is_inside
from kubectl_safelabel.programs import OFFLINE, Ran, run_limited

# The paths in a chart that helm reads for every render.
_ALWAYS_READ = re.compile(
    r"(charts/[^/]+/)*((Chart|requirements)\.(yaml|lock)|values\.(yaml|schema\.json)|\.helmignore"
    r"|templates/.*|charts/[^/]+\.tgz)"
)
# A use of `.Files` whose path is computed, or starts with a wildcard.
_ANY_FILE = re.compile(r'\.Files\.(Get|GetBytes|Glob|Lines)\b(?! +"\w)')
# What helm says, and what the plugin says instead. These are no fault of the chart.
_OBSTACLES = {
    r"missing in charts/": ("its dependencies are missing", "run helm dependency build first"),
    r"requires kubeVersion": ("it is for another Kubernetes", "pass helm's --kube-version in --render"),
    r"library charts": ("it is a library chart", "pass a chart that uses it to --render"),
    r"failing loading \W*http|failed to load \W*http": ("its schema is remote", "render it with --render"),
}
_NEEDS_VALUES = "a template calls required or fail"
_UNFIT_SCHEMA = "its values do not fit its schema"
_UNFIT_VALUE = "a template reads a missing or unfit value"
_FAULTS = {
    r"cannot load values|failed to parse \S*values\.yaml": "a values file is malformed",
    r"cannot load Chart|chart\.metadata": "Chart.yaml is malformed, or lacks a name or a version",
    r"YAML parse error|cannot unmarshal": "a template does not give valid YAML",
    r"parse error": "a template does not parse",
    r"execution error": _NEEDS_VALUES,
    r"schema": _UNFIT_SCHEMA,
    r'executing "[^"]*" at <': _UNFIT_VALUE,
}


class CannotBuild(Exception):
    """Some manifests cannot be built or rendered here, through no fault of a change."""

    def __init__(self, reason: str, fix: str | None = None) -> None:
        self.reason, self.fix = reason, fix


class Chart:
    """A chart's folder, in the work tree or in a copy of the base."""

    def __init__(self, folder: str, name: str, repository: str | None, users: tuple[str, ...] = ()) -> None:
        """`users` are the real paths of the charts through which this one is a dependency."""
        self.folder, self.name, self._repository = folder, name, repository
        self.leads_out = False
        self.files = list(self._files_below(folder, set()))
        self.dependencies = dict(self._local_dependencies((*users, os.path.realpath(folder))))
        self.leads_out |= any(dependency.leads_out for dependency in self.dependencies.values())

    @property
    def title(self) -> str:
        """Return the name that Chart.yaml gives it."""
        return "" if self.leads_out else _field_of(self.folder, "name")

    @property
    def inputs(self) -> list[str]:
        """Return the files that every render may read, with those of its local dependencies."""
        inner = (file for dependency in self.dependencies.values() for file in dependency.inputs)
        return [*(file for file in self.files if self.always_reads(file) or self.may_embed(file)), *inner]

    @property
    def versions(self) -> list[str]:
        """Return its `version` and its `appVersion`."""
        return [_field_of(self.folder, field) for field in ("version", "appVersion")]

    def assemble(self, target: str) -> None:
        """Copy the chart to a new folder, with its local dependencies as they are in this version."""
        for file in filter(os.path.isfile, self.files):
            if _archived_chart(self.within(file)) not in self.dependencies:
                copy = os.path.join(target, self.within(file))
                os.makedirs(os.path.dirname(copy), exist_ok=True)
                shutil.copyfile(file, copy)
        for name, dependency in self.dependencies.items():
            dependency.assemble(os.path.join(target, "charts", name))

    def _local_dependencies(self, users: tuple[str, ...]) -> Iterator[tuple[str, "Chart"]]:
        """Yield each `file://` dependency by name, unless charts/ has it unpacked or in another version."""
        if self.leads_out or not self._repository:
            return
        for name, folder in _local_sources(self.folder).items():
            config = os.path.join(folder, "Chart.yaml")
            if not (is_inside(folder, self._repository) and is_inside(config, self._repository)):
                continue
            archives = {path for path in map(self.within, self.files) if _archived_chart(path) == name}
            is_vendored = os.path.isdir(os.path.join(self.folder, "charts", name)) or archives - {
                f"charts/{name}-{_field_of(folder, 'version')}.tgz"
            }
            if os.path.isfile(config) and not is_vendored and os.path.realpath(folder) not in users:
                yield name, Chart(folder, name, self._repository, users)

    @property
    def test_values(self) -> list[str]:
        """Return the path from the chart of each values file that chart-testing would install it with."""
        return sorted(glob.glob("ci/*-values.yaml", root_dir=self.folder))

    def always_reads(self, file: str) -> bool:
        return bool(_ALWAYS_READ.fullmatch(self.within(file)))

    def may_embed(self, file: str) -> bool:
        """Return True if a template that reads `.Files` mentions the file or its folder, or names none."""
        lines = self._templates_with_files
        # Any other file is not-checked unless it is read, but these would be passed as irrelevant.
        may_be_any = is_irrelevant(file) and _ANY_FILE.search(lines)
        return bool(may_be_any) or self.within(file).partition("/")[0] in lines

    def within(self, file: str) -> str:
        """Return the path from the chart's folder of one of its files."""
        return file[len(self.folder) + 1 :].replace(os.sep, "/")

    @functools.cached_property
    def _templates_with_files(self) -> str:
        texts = (
            text_of(file) for file in self.files if "templates/" in self.within(file) and not self.leads_out
        )
        return "\n".join(line for text in texts for line in text.splitlines() if ".Files" in line)

    def _files_below(self, folder: str, seen: set[str]) -> Iterator[str]:
        """Yield the files below a folder. As helm does, follow links."""
        if (real := os.path.realpath(folder)) in seen:
            return
        for entry in os.scandir(folder):
            if self._repository and entry.is_symlink() and not is_inside(entry.path, self._repository):
                self.leads_out = True
                yield entry.path
            elif not entry.is_dir():
                yield entry.path
            elif entry.name != ".git":
                yield from self._files_below(entry.path, seen | {real})


class Render(NamedTuple):
    """A chart with its default values, or with one more values file."""

    chart: Chart
    values: str | None = None

    @property
    def name(self) -> str:
        return f"{self.chart.name} with {self.values}" if self.values else self.chart.name

    @property
    def files(self) -> list[str]:
        """Return the files that the render may read."""
        chart = self.chart
        return [*chart.inputs, *(file for file in chart.files if chart.within(file) == self.values)]

    def run(self, namespace: str | None, is_new: bool) -> bytes:
        """Return what helm renders. A new chart may be meant to need values, so that is no fault in it."""
        if self.chart.leads_out:
            raise CannotBuild(
                f"{self.name} is not rendered, because a link in it leads out of the repository"
            )
        if not (helm := shutil.which("helm")):
            raise CannotBuild(f"{self.name} is not rendered, because helm is missing", "put helm on the PATH")
        flags = [f"--values={self.values}"] if self.values else []
        flags += [f"--namespace={namespace}"] if namespace else []
        with tempfile.TemporaryDirectory(prefix="safelabel-") as assembled:
            if self.chart.dependencies:
                self.chart.assemble(assembled)
            folder = assembled if self.chart.dependencies else self.chart.folder
            ran = run_limited([helm, "template", *flags, "."], OFFLINE | {"KUBECONFIG": os.devnull}, folder)
        if not (ran.code or ran.exceeded):
            return ran.output
        for pattern, (cause, fix) in _OBSTACLES.items():
            if re.search(pattern, ran.errors):
                raise CannotBuild(f"{self.name} is not rendered, because {cause}", fix)
        known = (cause for pattern, cause in _FAULTS.items() if re.search(pattern, ran.errors))
        cause = ran.exceeded or next(known, "helm refuses it")
        if is_new and cause in (_NEEDS_VALUES, _UNFIT_SCHEMA, _UNFIT_VALUE) and not self.values:
            raise CannotBuild(f"{self.name} needs more values", "put them in a file ci/NAME-values.yaml")
        command = f"helm template {shell_word(self.chart.name)}"
        fix = f"for helm's own message, which may quote secrets, run {command}"
        raise ReportedError("render-failed", f"{self.name} does not render: {cause}", fix, self._place(ran))

    def _place(self, ran: Ran) -> Place:
        """Return the values file or the last template that helm's error names, or else Chart.yaml."""
        for values in filter(None, (self.values, "values.yaml")):
            if re.search(rf"(cannot load|failed to parse) {re.escape(values)}", ran.errors):
                return Place(os.path.relpath(os.path.join(self.chart.folder, values)))
        for name, line in reversed(
            re.findall(r"[\w.-]+/((?:charts|templates)/[\w./-]+)(?::(\d{1,6}))?", ran.errors)
        ):
            if (file := os.path.join(self.chart.folder, name)) in self.chart.files:
                return Place(os.path.relpath(file), int(line) if line else None)
        return Place(os.path.relpath(os.path.join(self.chart.folder, "Chart.yaml")))


def share_dependencies(repository: str, copy: str) -> list[str]:
    """Copy what `helm dependency build` has fetched into the base, for each chart that needs the same there.

    Return the path from the repository of each archive.
    """
    archives = git.files_matching(repository, "*charts/*.tgz", "--others")
    for archive in archives:
        later, earlier = (
            os.path.dirname(os.path.dirname(os.path.join(top, archive))) for top in (repository, copy)
        )
        target = os.path.join(copy, archive)
        is_safe = is_inside(target, copy) and is_inside(os.path.join(repository, archive), repository)
        # The archive of a local dependency holds its new version, and the base has its own.
        is_local = _archived_chart(f"charts/{os.path.basename(archive)}") in _local_sources(earlier)
        if is_safe and not is_local and _has_same_dependencies(earlier, later):
            os.makedirs(os.path.dirname(target), exist_ok=True)
            shutil.copyfile(os.path.join(repository, archive), target)
    return archives


def _has_same_dependencies(earlier: str, later: str) -> bool:
    wanted = _dependencies_of(earlier)
    return bool(wanted) and wanted == _dependencies_of(later)


def _dependencies_of(chart: str) -> list[Json]:
    configs = (data for name in ("Chart", "requirements") for data in read_quietly(f"{chart}/{name}.yaml"))
    return [entry for data in configs for entry in list_at(data, "dependencies")]


def _local_sources(chart: str) -> dict[str, str]:
    """Return the folder of each of a chart's `file://` dependencies, by its name."""
    entries = ((str(dig(entry, "name")), str(dig(entry, "repository"))) for entry in _dependencies_of(chart))
    return {
        name: os.path.normpath(os.path.join(chart, address.removeprefix("file://")))
        for name, address in entries
        if re.fullmatch(r"file://[^\0]+", address) and re.fullmatch(r"\w[\w.-]*", name)
    }


def _field_of(chart: str, field: str) -> str:
    return "".join(str(dig(data, field) or "") for data in read_quietly(f"{chart}/Chart.yaml"))


def _archived_chart(path: str) -> str | None:
    """Return the name of the dependency that a path from a chart's folder is the archive of, if any."""
    found = re.fullmatch(r"charts/([^/]+?)-v?\d+\.\d[^/]*\.tgz", path)
    return found[1] if found else None
