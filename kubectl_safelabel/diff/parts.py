"""Dividing manifests into parts, each with its two versions: an overlay, a chart's render, or a folder."""

import functools
import os
from collections.abc import Iterator
from dataclasses import dataclass, field

from kubectl_safelabel.core.kinds.recognition import is_manifest, is_object, plain_ref
from kubectl_safelabel.core.objects import Json, Ref
from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.diff.charts import Chart, Render
from kubectl_safelabel.diff.trees import ManifestTree
from kubectl_safelabel.diff.versions import Versions
from kubectl_safelabel.manifests.kustomize.build import text_of
from kubectl_safelabel.manifests.kustomize.overlays import Overlay
from kubectl_safelabel.manifests.manifest_file import ManifestFile
from kubectl_safelabel.manifests.parsing import documents, manifests_in
from kubectl_safelabel.manifests.sources import BUILT

# One version of a part. A part that a version lacks is a list of no files.
Side = Overlay | Render | list[ManifestFile]


@dataclass(eq=False)
class Part:
    """Manifests that are deployed as a whole, as they are in the base and as they are now."""

    key: str
    old: Side
    new: Side
    changed: set[str] = field(default_factory=set)  # The keys of its files that differ.
    is_touched: bool = True  # Whether the two versions may differ.
    name: str = ""  # A folder of plain files has none, because its findings name their files.
    is_alone: bool = False  # Whether nothing else is known to be deployed with it.

    @property
    def sides(self) -> tuple[Side, Side]:
        return (self.old, self.new) if self.is_touched else (self.new, self.new)

    @functools.cached_property
    def defined(self) -> tuple[set[Ref], ...]:
        """Return the objects that are written in its files, in the base and now, without building it."""
        return tuple(
            {ref for file in resources_in(side) for ref in _refs_in(text_of(file))} for side in self.sides
        )


def paths_in(side: Side) -> list[str]:
    """Return the path of each file that one version of a part reads, or the name of a pipe."""
    if isinstance(side, list):
        return [file.path or file.name for file in side]
    return side.files if isinstance(side, Render) else side.inputs.files


def parts_of(versions: Versions) -> list[Part]:
    """Return all the parts, apart from the charts that have not changed."""
    earlier, later, changed = versions
    parts = [*_overlays(earlier, later), *_folders(versions), *_renders(versions)]
    if len(parts) == 2 and changed is None and bool(parts[0].old) != bool(parts[1].old) == bool(parts[0].new):
        first, second = parts  # Each side is one part, under another name.
        parts = [Part(first.key, first.old or second.old, first.new or second.new, name=first.name)]
    for part in parts:
        old, new = _keys(earlier, part.old), _keys(later, part.new)
        part.changed = new if changed is None else (old | new) & changed
        # An overlay that has become the base of a new one is built for its faults, which that one inherits.
        is_new_base = isinstance(part.new, Overlay) and part.key not in later.overlays
        part.is_touched = bool(changed is None or part.changed or old != new or is_new_base)
    # A render with new values has no base, so the chart's old faults come from its other renders.
    with_new_values = {part.key for part in parts if isinstance(part.new, Render) and not part.old}
    for part in parts:
        part.is_touched |= isinstance(part.new, Render) and part.key in with_new_values
    return [piece for part in parts for piece in _split_alternatives(part, versions)]


def parts_of_commands(versions: Versions) -> list[Part]:
    """Return a part for the output of each `--render` command."""
    earlier, later = versions.earlier.files, versions.later.files
    was_run = len(earlier) == len(later) and not earlier[0].path
    return [
        Part(
            file.name,
            [earlier[number]] if was_run else earlier,
            [file],
            name=file.name.removesuffix(BUILT),
            is_alone=True,
        )
        for number, file in enumerate(later)
    ]


def objects_in(text: str) -> list[Json]:
    """Return the objects for a cluster in a text, or none if it does not parse."""
    try:
        bodies = [manifest.body for document in documents(text, "") for manifest in manifests_in(document)]
    except ReportedError:
        return []
    return [body for body in bodies if is_object(body) and is_manifest(body)]


def _overlays(earlier: ManifestTree, later: ManifestTree) -> Iterator[Part]:
    for key, overlay in (earlier.overlays | later.overlays).items():
        old, new = earlier.kustomizations.get(key), later.kustomizations.get(key)
        yield Part(key, old or [], new or [], name=(new or overlay).name)


def _folders(versions: Versions) -> Iterator[Part]:
    earlier, later, changed = versions
    # A file that an overlay starts or stops listing is not deployed by itself on the other side.
    listed = {
        tree.key(file)
        for key in earlier.kustomizations.keys() & later.kustomizations.keys()
        for tree in (earlier, later)
        for file in tree.kustomizations[key].inputs.files
    }.difference(changed or ())
    left_out = listed | earlier.links_out | later.links_out
    folders: dict[str, tuple[list[ManifestFile], list[ManifestFile]]] = {}
    for side, tree in enumerate((earlier, later)):
        files = tree.files if changed is None and not tree.overlays else tree.loose_files()
        for file in files:
            if file.key not in left_out:
                key = "" if changed is None else os.path.dirname(file.key)
                folders.setdefault(key, ([], []))[side].append(file)
    return (Part(key, old, new) for key, (old, new) in folders.items())


def _renders(versions: Versions) -> Iterator[Part]:
    earlier, later, changed = versions
    if changed is None:
        return
    old_charts = _at_later_keys(earlier.charts, later.charts)
    for key, chart in (old_charts | later.charts).items():
        old, new = old_charts.get(key), later.charts.get(key)
        sides = ((tree, side) for tree, side in ((earlier, old), (later, new)) if side)
        keys = (tree.keys(file) for tree, side in sides for file in (*side.files, *side.inputs))
        if all(map(changed.isdisjoint, keys)):
            continue
        for values in (None, *chart.test_values):
            has_old = old and values in (None, *old.test_values)
            renders: list[Side] = [
                Render(old, values) if old and has_old else [],
                Render(new, values) if new else [],
            ]
            yield Part(key, renders[0], renders[1], name=Render(chart, values).name, is_alone=True)


def _at_later_keys(earlier: dict[str, Chart], later: dict[str, Chart]) -> dict[str, Chart]:
    """Return the earlier charts, each under the key that it has moved to if its name leaves no doubt."""
    moves: dict[str, tuple[list[str], list[str]]] = {}
    for side, charts in enumerate((earlier, later)):
        for key in charts.keys() - (earlier.keys() & later.keys()):
            moves.setdefault(charts[key].title, ([], []))[side].append(key)
    moved = {old[0]: new[0] for old, new in moves.values() if len(old) == len(new) == 1}
    return {moved.get(key, key): chart for key, chart in earlier.items()}


def _split_alternatives(part: Part, versions: Versions) -> list[Part]:
    """Return a part for each file of a changed folder if two define one object, or else the folder."""
    old, new = part.old, part.new
    if not (
        part.changed and versions.changed and isinstance(old, list) and isinstance(new, list) and len(new) > 1
    ):
        return [part]
    refs = [ref for file in new for ref in _refs_in(text_of(file.path))]
    if len(set(refs)) == len(refs):
        return [part]
    pieces = {file.key: Part(file.key, [], []) for file in (*old, *new)}
    for file in old:
        pieces[file.key].old = [file]
    for file in new:
        pieces[file.key].new = [file]
    for piece in pieces.values():
        piece.changed = (_keys(versions.earlier, piece.old) | _keys(versions.later, piece.new)) & part.changed
        piece.is_touched = bool(piece.changed) or not (piece.old and piece.new)
    return list(pieces.values())


def _keys(tree: ManifestTree, side: Side) -> set[str]:
    return {key for path in paths_in(side) for key in tree.keys(path)}


def resources_in(side: Side) -> list[str]:
    """Return the files on disk that may hold the objects of one version of a part."""
    return (
        side.inputs.resources if isinstance(side, Overlay) else list(filter(os.path.isfile, paths_in(side)))
    )


@functools.lru_cache(maxsize=2**8)  # The copies of an application share most of their text.
def _refs_in(text: str) -> frozenset[Ref]:
    # Folders that are deployed together often each define their Namespace.
    return frozenset(
        plain_ref(body) for body in objects_in(text) if body["kind"] != "Namespace" and plain_ref(body).name
    )
