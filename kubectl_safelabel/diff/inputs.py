"""The files and pipes that `--diff` reads."""

import functools
import os

from kubectl_safelabel.core.plan.targets import Targets
from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.manifests.manifest_file import ManifestFile
from kubectl_safelabel.manifests.sources import OnSkipped, Source, sources


def files_of(targets: Targets, on_skipped: OnSkipped, may_be_empty: bool = False) -> list[ManifestFile]:
    """Return the files under `-f`, each of which can be read more than once.

    Reading a named file that is empty raises an error, since a failed `helm template > FILE` leaves one.
    """
    # A file counts once in each folder that links to it, since the folders may be deployed separately.
    distinct: dict[object, ManifestFile] = {}
    for file in map(ManifestFile, sources(targets, on_skipped)):
        distinct.setdefault((os.path.dirname(file.path), file.source.real_path or file), file)
    files = list(distinct.values())
    for file in files:
        if not os.path.isfile(file.path):
            file.source = file.source._replace(fetch=functools.cache(file.source.fetch))
        if file.name in targets.files and not may_be_empty:
            file.source = file.source._replace(fetch=functools.partial(_not_empty, file.source))
    return files


def _not_empty(source: Source) -> bytes:
    if not (data := source.fetch()).strip():
        raise ReportedError("no-match", "the file is empty", "see whether the command that wrote it failed")
    return data
