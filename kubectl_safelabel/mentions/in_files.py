"""Searching manifest files, and the files beside them, for mentions of a label key."""

import os
import re
from collections.abc import Iterable, Iterator

from kubectl_safelabel.core.document import Manifest, Text
from kubectl_safelabel.core.objects import Ref, field_of
from kubectl_safelabel.core.report.outcomes import Mention
from kubectl_safelabel.manifests.kustomize.build import text_of
from kubectl_safelabel.mentions.in_objects import Found
from kubectl_safelabel.mentions.in_text import offsets_in

# A template does not parse, so a Secret's data is told by its indentation.
_SECRET_KIND = re.compile(r"""(?m)^\s*"?kind"?:\s*["']?\w*Secret\b""")
_SECRET_DATA = re.compile(r"(?ms)^(?:data|stringData):.*?(?=^\w|\Z)")


def placed(ref: Ref, manifest: Manifest, found: Iterable[Found]) -> Iterator[Mention]:
    """Yield these mentions in a manifest, each with its file and line."""
    for path, line, value in found:
        place = (
            manifest.token(path, of_key=True).place if line is None else manifest.place_in_text(path, line)
        )
        yield Mention(ref, field_of(path), place, value)


def mentions_in_text(file: str, key: str) -> Iterator[Mention]:
    """Yield the lines that mention the key in a file that holds no object, such as a template."""
    content = "\n---".join(map(_without_secret_data, text_of(file).split("\n---")))
    text = Text(content, os.path.relpath(file))
    return (Mention(object=None, field=None, place=text.place(offset)) for offset in offsets_in(content, key))


def _without_secret_data(document: str) -> str:
    if not _SECRET_KIND.search(document):
        return document
    return _SECRET_DATA.sub(lambda data: "\n" * data[0].count("\n"), document)
