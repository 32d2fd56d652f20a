"""Reading files or a kustomize build, and checking each object by itself, for `--check` and `--diff`."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from kubectl_safelabel.checks.check_findings import Origin
from kubectl_safelabel.checks.files import FileCheck
from kubectl_safelabel.checks.overlays import narrowed_peers
from kubectl_safelabel.core.document import Document, Manifest
from kubectl_safelabel.core.kinds.recognition import is_object
from kubectl_safelabel.core.labels.query import Conventions
from kubectl_safelabel.core.objects import Json
from kubectl_safelabel.core.plan.targets import Targets
from kubectl_safelabel.core.report.errors import ReportedError, TemplateSyntaxError, out_of_memory
from kubectl_safelabel.core.report.findings import NOWHERE, Finding, Place, Severity
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.manifests.folder import ManifestFolder
from kubectl_safelabel.manifests.kustomize.build import Build, Kustomize
from kubectl_safelabel.manifests.kustomize.overlays import overlay_of
from kubectl_safelabel.manifests.manifest_file import ManifestFile, manifest_files
from kubectl_safelabel.manifests.parsing import manifests_in
from kubectl_safelabel.manifests.sources import BUILT, STDIN, no_files

_TEMPLATE = "the file is a template from this line on, so the rest was not checked"
_BATCH_SIZE = 100


class CheckedManifests(NamedTuple):
    """Manifests that have been read, with what is wrong in each."""

    manifests: ManifestFolder | Build
    check: Callable[[], list[Finding]]
    number: int  # How many objects were checked, including patches.
    unread: Mapping[ManifestFile, Finding] = {}  # The files with an error that is also among the findings.
    skipped: Sequence[ManifestFile] = ()  # The files that hold no manifest.
    templates: Sequence[ManifestFile] = ()

    @property
    def findings(self) -> list[Finding]:
        """Return what is wrong in the manifests. The checks run late, since a base seldom needs them."""
        return self.check()


def check_targets(
    targets: Targets, conventions: Conventions, report: Report, kept: Callable[[Json], Json] | None = None
) -> CheckedManifests:
    """Read and check what `-f` or `-k` names, and count the files that hold no manifest in the report."""
    if overlay := overlay_of(targets):
        with Kustomize(may_fetch=True) as kustomize:
            return check_build(kustomize.start(*overlay).result(), conventions)
    checked = check_folder(manifest_files(targets, report.skip), conventions, kept)
    report.passed_over += (file.name for file in checked.skipped)
    if not (checked.number or checked.findings or report.passed_over):
        report.add([no_files(targets)])
    return checked


def check_folder(
    files: Iterable[ManifestFile], conventions: Conventions | None, kept: Callable[[Json], Json] | None = None
) -> CheckedManifests:
    """Read the files, and keep each object or what `kept` makes of it. With no conventions, check none."""
    folder, findings, count = ManifestFolder(files), list[Iterator[Finding]](), 0
    unread, skipped, templates = dict[ManifestFile, Finding](), [], []
    for file in folder.files():
        is_patch = folder.kustomizations.is_patch(file.path)
        origin = Origin(is_patch=is_patch, namespace_is_set=folder.kustomizations.sets_namespace(file.path))
        check, ending, earlier = FileCheck(origin, conventions or Conventions(), is_lazy=not kept), [], count
        try:
            for document in _read_ahead(file.documents(_text_of(file))):
                objects = [manifest for manifest in manifests_in(document) if is_object(manifest.body)]
                count += check.add(document, objects) if conventions else len(objects)
                if not is_patch:
                    for manifest in objects:
                        folder.add_object(
                            file, Manifest(kept(manifest.body), *manifest[1:]) if kept else manifest
                        )
        except TemplateSyntaxError as error:
            templates.append(file)
            if count > earlier:
                ending = [Finding(Severity.NOTE, "not-checked", _TEMPLATE, place=error.finding.place)]
        except (ReportedError, MemoryError) as error:
            unread[file] = (error if isinstance(error, ReportedError) else out_of_memory()).finding.at(
                Place(file.name)
            )
            ending = [unread[file]]
        skipped += [] if count > earlier or ending else [file]
        in_file = itertools.chain(check.findings(), ending)
        findings.append(map(_with_its_object, in_file) if file.name.endswith(BUILT) else in_file)
    in_all = functools.cache(lambda: list(itertools.chain.from_iterable(findings)))
    return CheckedManifests(folder, in_all, count, unread, skipped, templates)


def check_build(build: Build, conventions: Conventions | None) -> CheckedManifests:
    """Check each built object, and place each finding in the source file that causes it."""
    return CheckedManifests(
        build, functools.cache(lambda: _faults_in(build, conventions)), len(build.objects)
    )


def _faults_in(build: Build, conventions: Conventions | None) -> list[Finding]:
    check = FileCheck(Origin(), conventions or Conventions())
    if conventions:
        for document in build.documents:
            check.add(document, list(manifests_in(document)))
    return [
        _with_its_object(finding._replace(place=build.place_of(finding.entry) if finding.entry else NOWHERE))
        for finding in (*check.findings(), *narrowed_peers(build.objects, build.is_set_by_kustomization))
    ]


def _read_ahead(documents: Iterable[Document]) -> Iterator[Document]:
    """Yield the documents, parsing a batch at a time. An error comes after the documents that precede it."""
    # The parser and the checks run faster in long turns, since each then has the processor's cache to itself.
    batch: list[Document] = []
    try:
        for document in documents:
            batch.append(document)
            if len(batch) == _BATCH_SIZE:
                yield from batch
                batch.clear()
    except ReportedError:
        yield from batch
        raise
    yield from batch


def _text_of(file: ManifestFile) -> str:
    text = file.source.read()
    if file.name == STDIN and not text.strip():
        raise ReportedError(
            "no-match", "standard input is empty", "see whether the command before the pipe failed"
        )
    return text


def _with_its_object(finding: Finding) -> Finding:
    """Name the finding's object, which the line alone does not show if the object was built."""
    return finding._replace(message=f"{finding.object}: {finding.message}") if finding.object else finding
