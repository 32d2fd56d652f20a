"""Saying why a build failed without quoting kustomize, whose errors can hold a Secret's data."""

import os
import re
from collections.abc import Sequence

from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.core.report.findings import NOWHERE, Place
from kubectl_safelabel.core.text import shell_word
from kubectl_safelabel.manifests.kustomize.kustomizations import FILE_NAMES
from kubectl_safelabel.programs import Ran

# What kustomize says, and what the plugin says instead. The first match counts.
_CAUSES = {
    r"already registered id|exists; behavior must be|found multiple": "an object is given twice",
    r"invalid literal source|(literal|file) sources|env source files|illegally repeats": (
        "a generator's entry is malformed, or names a missing file"
    ),
    r"cannot merge or replace": "a generator merges into an object that does not exist",
    r"no matches for|failed to find unique target|no resource matches|must specify a target": (
        "a patch has no target"
    ),
    r"operation does not apply|missing (key|path|value)|nonexistent (key|index)|testing value": (
        "a JSON patch names a field that is not there"
    ),
    r"unable to parse SM|illegally qualifies|configuring builtin Patch": "a patch is malformed",
    r"unknown field|invalid Kustomization|cannot unmarshal|is empty": (
        "a kustomization has an unknown field, a field of the wrong shape, or no content"
    ),
    r"MalformedYAML|(?<!\.)yaml: |missing (metadata|kind|Resource metadata)": (
        "a file does not hold valid manifests"
    ),
    r"is not in or below": "it reads a file outside its folder",
    r"cycle detected": "it includes itself",
    r"no such file|unable to find one of|must resolve to a file": "a file or folder that it names is missing",
    r"replacement|fieldPath|nothing selected": "a replacement finds no source or target",
}


def build_failure(name: str, ran: Ran, files: Sequence[str] = ()) -> ReportedError:
    """Return the error for a failed build, placed at the last of its `files` that kustomize names."""
    known = (cause for pattern, cause in _CAUSES.items() if re.search(pattern, ran.errors))
    cause = ran.exceeded or next(known, "kustomize refuses it")

    def last_mention(file: str) -> tuple[int, int]:
        folder, base = os.path.split(file)
        spellings = (
            (f"{folder}'", f'{folder}"')
            if base.lower().startswith("kustomization")
            else (file, f"'{base}'", f'"{base}"', f" {base}")
        )
        return max(map(ran.errors.rfind, spellings)), -files.index(file)

    # kustomize may give a missing file by its name alone, which a file in another folder may share.
    missing = {os.path.basename(file) for file in files if not os.path.lexists(file)}.difference(FILE_NAMES)
    present = [file for file in files if os.path.lexists(file) and os.path.basename(file) not in missing]
    place = Place(os.path.relpath(max(present, key=last_mention))) if present else NOWHERE
    fix = f"for kustomize's own message, which may quote secrets, run kubectl kustomize {shell_word(name)}"
    return ReportedError("kubectl-failed", f"{name} does not build: {cause}", fix, place)
