"""The files that `-f` or `-k` names, and the documents in each."""

import os
from collections.abc import Iterator

from kubectl_safelabel.core.document import Document
from kubectl_safelabel.core.plan.targets import Targets
from kubectl_safelabel.core.report.errors import ReportedError, TemplateSyntaxError
from kubectl_safelabel.manifests.kustomize.kustomizations import FILE_NAMES
from kubectl_safelabel.manifests.odd_spaces import odd_space_error
from kubectl_safelabel.manifests.parsing import documents
from kubectl_safelabel.manifests.sources import OnSkipped, Source, sources
from kubectl_safelabel.manifests.yaml_reader import Spans, no_spans


class ManifestFile:
    """One file, or other source of manifests."""

    def __init__(self, source: Source, path: str | None = None) -> None:
        self.source, self.name = source, source.name
        # kustomizations know a file by this path. It is empty for a source that is not on a disk.
        self.path = path or (os.path.abspath(source.name) if source.real_path else "")
        self.key = self.path  # The name by which the file is known in another version of its folder.

    def documents(self, text: str, spans: Spans = no_spans) -> Iterator[Document]:
        """Yield the documents in this file's text. Raise TemplateSyntaxError if the file is a template."""
        # In a kustomization, a key with an odd space would silently escape a rename or a check.
        if os.path.basename(self.name) in FILE_NAMES and (odd_space := odd_space_error(text, self.name)):
            raise odd_space
        try:
            yield from documents(text, self.name, spans)
        except ReportedError as error:
            from kubectl_safelabel.manifests.templates import is_template_or_other_file

            found = error.finding
            if found.code == "syntax" and is_template_or_other_file(text, found.place):
                raise TemplateSyntaxError(found.code, found.message, found.suggestion, found.place) from None
            if found.code == "syntax" and (odd_space := odd_space_error(text, self.name)):
                raise odd_space from None
            raise


def manifest_files(targets: Targets, on_skipped: OnSkipped) -> Iterator[ManifestFile]:
    """Yield each file once, however many names and links lead to it. Nothing is read yet."""
    seen: set[str | None] = set()
    for source in sources(targets, on_skipped):
        if not source.real_path or source.real_path not in seen:
            seen.add(source.real_path)
            yield ManifestFile(source)
