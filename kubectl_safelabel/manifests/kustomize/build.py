"""Building a kustomization with kubectl, and tracing what it builds back to the source files."""

import contextlib
import functools
import json
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from kubectl_safelabel.core.document import Document, Manifest, Text
from kubectl_safelabel.core.kinds.recognition import is_manifest, is_object, plain_ref
from kubectl_safelabel.core.objects import Json, Ref, at, dig, labels_at, new_file_uid, texts_at, uid_of
from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.core.report.findings import NOWHERE, Entry, Place
from kubectl_safelabel.core.selection.key_fields import path_of_key
from kubectl_safelabel.core.selection.pods import source_uid
from kubectl_safelabel.manifests.kustomize.inputs import Inputs
from kubectl_safelabel.manifests.kustomize.kustomizations import FILE_NAMES, Kustomization
from kubectl_safelabel.manifests.kustomize.running import run_kustomize
from kubectl_safelabel.manifests.parsing import documents, manifests_in
from kubectl_safelabel.manifests.sources import file_source
from kubectl_safelabel.programs import forbid_sockets

_ORIGIN = "config.kubernetes.io/origin"
_ORIGIN_PATH = re.compile(r"^(?:path|configuredIn): (.*)", re.M)


class Kustomize:
    """A runner of builds, several at a time, which has a temporary folder while it is open.

    Unless `may_fetch` is set, nothing that runs in its `pool` can use the network.
    """

    def __init__(self, may_fetch: bool = False) -> None:
        self._may_fetch = may_fetch

    def __enter__(self) -> "Kustomize":
        self._folder = tempfile.TemporaryDirectory(prefix="safelabel-")
        self.pool = ThreadPoolExecutor(
            os.cpu_count(), initializer=None if self._may_fetch else forbid_sockets
        )
        self.scratch = os.path.realpath(self._folder.name)
        return self

    def __exit__(self, *_: object) -> None:
        self.pool.shutdown(cancel_futures=True)
        self._folder.cleanup()

    def start(
        self, kustomization: Kustomization, inputs: Inputs, name: str, root: str = ""
    ) -> "Future[Build]":
        """Start a build. `root` stands in for the file system's root, if the build is of a copy."""
        return self.pool.submit(
            lambda: Build(self._run(kustomization, inputs, name, root), inputs, self.scratch, root)
        )

    def _run(self, kustomization: Kustomization, inputs: Inputs, name: str, root: str) -> str:
        """Return what the kustomization builds, with each object's source file in an annotation.

        Only the top kustomization can ask for those annotations, so a temporary one wraps it.
        """
        if inputs.faults:
            raise inputs.faults[0]
        for file in (*inputs.configs, *inputs.resources):
            _check_aliases(text_of(root + file), os.path.relpath(file))
        wrapper = tempfile.mkdtemp(dir=self.scratch)
        settings = {
            "resources": [os.path.relpath(root + kustomization.folder, wrapper)],
            "buildMetadata": sorted({"originAnnotations", *texts_at(kustomization.data, "buildMetadata")}),
        }
        with open(os.path.join(wrapper, FILE_NAMES[0]), "w") as settings_file:
            json.dump(settings, settings_file)
        # Flux lets a kustomization read above its folder. Each such file is known to be in the repository.
        may_read_above = bool(inputs.above) and not self._may_fetch
        return run_kustomize(wrapper, name, inputs.files, self._may_fetch, may_read_above).decode(
            errors="replace"
        )


def _check_aliases(text: str, name: str) -> None:
    """Raise if aliases in the text, or in a patch inside it, expand past our limit. kustomize has none."""

    def inner_texts(value: Any) -> Iterator[str]:
        members = value.values() if isinstance(value, dict) else value
        if isinstance(value, dict | list):
            yield from (text for member in members for text in inner_texts(member))
        elif isinstance(value, str) and "*" in value:
            yield value

    if not (re.search(r"(?:^|[\s\[{,:n])&[^\s&]", text) and "*" in text):
        return
    try:
        for document in documents(text, name):
            if not (is_object(document.data) and is_manifest(document.data)):
                for inner in inner_texts(document.data):
                    _check_aliases(inner, name)
    except ReportedError as error:
        if error.finding.code == "too-large":
            raise


class Build:
    """The objects that one kustomization builds."""

    def __init__(self, text: str, inputs: Inputs, scratch: str, root: str) -> None:
        self._inputs, self.objects = inputs, list[Json]()
        self.documents = [
            document
            for document in map(_parsed, text.split("\n---\n"))
            if document and is_object(document.data)
        ]
        self._origins: dict[Ref | str | None, tuple[str, Json]] = {}  # By uid, and by a Ref without one.
        wrapper = os.path.join(scratch, "wrapper")
        for built in (document.data for document in self.documents):
            annotations = dict(labels_at(built, "metadata.annotations"))
            origin = _ORIGIN_PATH.search(str(annotations.pop(_ORIGIN, "")))
            file = os.path.normpath(os.path.join(wrapper, origin[1])).removeprefix(root) if origin else ""
            uid = new_file_uid()
            body = built | {
                "metadata": labels_at(built, "metadata") | {"annotations": annotations, "uid": uid}
            }
            source = file if file in inputs.files else inputs.configs[0]
            self._origins[uid] = self._origins[plain_ref(body)] = source, body
            self.objects.append(body)

    def file_of(self, body: Json) -> str:
        """Return "", because the objects of one build belong together wherever their sources are."""
        return ""

    def is_set_by_kustomization(self, entry: Entry) -> bool:
        """Return True if the entry is written in a kustomization, and not in the object's own file."""
        return os.path.basename(self.place_of(entry).file or "") in FILE_NAMES

    def source_of(self, body: Json) -> str:
        """Return the path of the file in which one of the objects is written."""
        return self._origins[uid_of(body)][0]

    def as_written(self, ref: Ref) -> Ref:
        """Return the name and namespace that one of the objects has in its source file."""
        if not (origin := self._origins.get(source_uid(ref) or ref)):
            return ref
        file, body = origin
        return next((plain_ref(item.body) for item in _versions_of(body, file)), ref)

    def place_of(self, entry: Entry) -> Place:
        """Return the line of a source file that gives the entry its value: a patch's, or the object's own."""
        if not (origin := self._origins.get(source_uid(entry.object) or entry.object)):
            return NOWHERE
        file, body = origin
        path = path_of_key(body, entry.field or "", entry.key)
        written = [
            (source, item) for source in (*self._inputs.configs, file) for item in _versions_of(body, source)
        ]
        value = at(body, path) if entry.key in (*path, at(body, path)) else None
        if entry.key:
            for source, item in written:
                found = path_of_key(item.body, entry.field or "", entry.key)
                has_key = entry.key in (*found, at(item.body, found))
                if (has_key and at(item.body, found) == value) or (
                    source == file and not has_key and value is None
                ):
                    return item.token(found, of_key=True).place
        in_source = (item.token(path, of_key=True).place for source, item in written if source == file)
        return first_mention(self._inputs.configs, filter(None, [entry.key])) or next(
            in_source, Place(os.path.relpath(file), 1)
        )


def first_mention(files: Iterable[str], keys: Iterable[str]) -> Place | None:
    """Return the first line of these files that has one of the keys, in any spelling that kustomize takes."""
    pattern = key_pattern(keys)
    for file in files:
        if found := pattern.search(text := text_of(file)):
            return Text(text, os.path.relpath(file)).place(found.start())._replace(column=None)
    return None


def key_pattern(keys: Iterable[str]) -> re.Pattern[str]:
    """Return a pattern that finds these keys as whole words, also in a JSON pointer or a field path."""
    spellings = [re.escape(key).replace("/", "(?:/|~1)").replace(r"\.", r"\\?\.") for key in keys]
    return re.compile(rf"(?<![\w-])(?:{'|'.join(spellings) or '(?!)'})(?![\w-])")


def text_of(file: str) -> str:
    """Return the file's text, or "" if it is not text or cannot be read."""
    with contextlib.suppress(ReportedError):
        return file_source(file).read()
    return ""


@functools.lru_cache(maxsize=2**12)  # Overlays, and a build before and after, share most of their objects.
def _parsed(text: str) -> Document | None:
    return next(documents(text, ""), None)


def _versions_of(body: Json, file: str) -> list[Manifest]:
    """Return the manifests in the file that may be this object, or a patch of it, the likeliest first."""
    name = Ref.of(body).name
    alike = [item for item in _manifests(file, text_of(file)) if dig(item.body, "kind") == body["kind"]]
    # An overlay may put a prefix and a suffix around the name.
    named = [item for item in alike if plain_ref(item.body).name in name]
    return sorted(named, key=lambda item: -len(plain_ref(item.body).name))[:1]


@functools.lru_cache(maxsize=2**6)
def _manifests(file: str, text: str) -> list[Manifest]:
    with contextlib.suppress(ReportedError):
        parsed = documents(text, os.path.relpath(file))
        return [item for document in parsed for item in manifests_in(document) if is_object(item.body)]
    return []
