"""Choosing the parts that are judged together.

Parts that define the same object are alternatives, such as `staging/` and `prod/`, and are judged
separately. Other parts may be deployed side by side, so a Service in one must see the pods in another.
Building every part would be too slow, so a part joins only if it mentions a label of the change, and only if
some part may select by that label.
"""

import functools
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from kubectl_safelabel.core.kinds.propagation import label_maps
from kubectl_safelabel.core.kinds.recognition import is_object
from kubectl_safelabel.core.objects import Json, Ref, labels_at, replaced
from kubectl_safelabel.core.selection.object_diffs import Comparison
from kubectl_safelabel.core.selection.pods import pod_template
from kubectl_safelabel.core.selection.selections import selections
from kubectl_safelabel.diff.parts import Part, paths_in
from kubectl_safelabel.manifests.kustomize.build import text_of
from kubectl_safelabel.manifests.kustomize.kustomizations import parse_quietly

_WORD = re.compile(r"[\w.-]+")
# With these, kustomize can put labels into a selector without naming them.
_COPYING = frozenset({"replacements", "copy", "move"})


class WordIndex:
    """An index of the words in the parts' files, which is made when it is first asked."""

    def __init__(self, parts: Iterable[Part]) -> None:
        self._parts = [part for part in parts if not part.is_alone]

    def parts_with(self, *texts: str) -> set[Part]:
        """Return the parts whose files have all the words of these texts."""
        found = [self._index.get(word, set()) for text in texts for word in _WORD.findall(text)]
        return set.intersection(*sorted(found, key=len)) if found else set()

    def parts_with_label(self, key: str, values: Iterable[str]) -> set[Part]:
        """Return the parts that may have or select the label, or none if no part can select it."""
        parts = {
            part
            for word in (*values, "Exists", "DoesNotExist", "NotIn")
            for part in self.parts_with(key, word)
        }
        files = {file for part in parts for side in part.sides for file in paths_in(side)}
        is_read = self._has_pipe or any(_may_read(self._texts[file], key) for file in files)
        return parts if is_read else set()

    def any_file_has(self, text: str) -> bool:
        """Return True if any file has the text. This needs no index."""
        return any(text in whole for whole in self._texts.values())

    @functools.cached_property
    def _texts(self) -> dict[str, str]:
        files = {file for part in self._parts for side in part.sides for file in paths_in(side)}
        return {file: text_of(file) if os.path.isfile(file) else "" for file in files}

    @functools.cached_property
    def _has_pipe(self) -> bool:
        """Return True if some changed manifests come from a pipe, whose text cannot be searched."""
        plain = (
            side for part in self._parts if part.is_touched for side in part.sides if isinstance(side, list)
        )
        return not all(os.path.isfile(file) for side in plain for file in paths_in(side))

    @functools.cached_property
    def _index(self) -> dict[str, set[Part]]:
        words = functools.cache(lambda file: _words(self._texts[file]))
        index: dict[str, set[Part]] = {}
        for part in self._parts:
            for word in set[str]().union(*(words(file) for side in part.sides for file in paths_in(side))):
                index.setdefault(word, set()).add(part)
        return index


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.replace("~1", "/")))  # A JSON patch spells a key's slash as "~1".


@functools.lru_cache(maxsize=2**8)
def _may_read(text: str, key: str) -> bool:
    """Return True if the text may select by the key, because it has the key elsewhere than among labels."""
    words = _words(text)
    if words & _COPYING:
        return True
    if not _words(key) <= words:
        return False
    rest = [_without_labels(data) if is_object(data) else data for data in parse_quietly(text)]
    return not rest or key in str(rest).replace("~1", "/")


def _without_labels(body: Json) -> Json:
    for field in label_maps(body):
        body = replaced(body, field, None)
    return body


def related_parts(comparison: Comparison, index: WordIndex, touched: Sequence[Part]) -> set[Part]:
    """Return the parts that may select what one part changes, be selected by it, or have taken it over."""
    related = {part for words in set(_concerns(comparison)) for part in index.parts_with(*words)}
    for key, *values in set(_labels(comparison)):
        related |= index.parts_with_label(key, values)
    moved = {(ref.kind, ref.name) for ref in map(Ref.of, (*comparison.new, *comparison.deleted))}
    if moved:
        # A pipe cannot be searched, so anything may have moved to or from it.
        names = ({(ref.kind, ref.name) for side in part.defined for ref in side} for part in touched)
        related.update(
            part for part, defined in zip(touched, names, strict=True) if not defined or defined & moved
        )
    return {part for part in related if not part.is_alone}


def groups_of(related: Mapping[Part, set[Part]]) -> list[list[Part]]:
    """Return the lists of parts to judge together. Each changed part, a key of `related`, is in some."""
    groups: dict[frozenset[Part], list[Part]] = {}
    for part in related:
        group, alternatives = _grown([part], related)
        groups.setdefault(frozenset(group), group)
        covered = set(group)
        for alternative in (other for other in alternatives if other not in covered):
            group, _ = _grown([part, alternative], related)
            groups.setdefault(frozenset(group), group)
            covered.update(group)
    return list(groups.values())


def _grown(start: list[Part], related: Mapping[Part, set[Part]]) -> tuple[list[Part], list[Part]]:
    """Return the parts with all that are related and do not conflict, and the alternatives that were as near.

    Of two alternatives, the one with the more similar path joins, as `edge/prod` does for `pods/prod`.
    """
    folders = set(start[0].key.split(os.sep))

    def nearness(part: Part) -> int:
        return len(folders.intersection(part.key.split(os.sep)))

    group, alternatives, seen, waiting = list[Part](), list[Part](), set(start), list(start)
    owners: dict[tuple[int, str, str], dict[str | None, Part]] = {}
    while waiting:
        found: set[Part] = set()
        for part in waiting:
            rivals = set(_rivals(part, owners)) if group else set()
            if not rivals:
                group.append(part)
                found |= related.get(part, set())
                for side, refs in enumerate(part.defined if found or len(group) > 1 else ()):
                    for ref in refs:
                        owners.setdefault((side, ref.type, ref.name), {})[ref.namespace] = part
            elif all(rival is not start[0] and nearness(rival) <= nearness(part) for rival in rivals):
                alternatives.append(part)
        waiting = sorted(found - seen, key=lambda part: (-nearness(part), part.key))
        seen |= found
    return group, alternatives


def _rivals(part: Part, owners: Mapping[tuple[int, str, str], Mapping[str | None, Part]]) -> Iterator[Part]:
    """Yield the parts that define one of this part's objects. An object with no namespace may go to any."""
    for side, refs in enumerate(part.defined):
        for ref in refs:
            by_namespace = owners.get((side, ref.type, ref.name), {})
            names = (ref.namespace, None) if ref.namespace else by_namespace
            yield from (by_namespace[name] for name in names if name in by_namespace)


def _concerns(comparison: Comparison) -> Iterator[tuple[str, ...]]:
    """Yield the words to search for: each changed selector's keys and values, and each changed namespace."""
    for diff in comparison.changed:
        if diff.ref.kind == "Namespace":
            yield (diff.ref.name,)
        if _selectors(diff.before) != _selectors(diff.after):
            yield from _selectors(diff.before) | _selectors(diff.after)
    for body in (*comparison.new, *comparison.deleted):
        yield from _selectors(body)


def _labels(comparison: Comparison) -> Iterator[tuple[str, ...]]:
    """Yield the key of each label that changes or is deleted, followed by its values."""
    for row in (row for diff in comparison.changed for row in diff.rows):
        yield row.key, *(value for value in (row.before, row.requested) if value is not None)
    for body in comparison.deleted:
        yield from ((key, str(value)) for key, value in labels_at(pod_template(body) or body).items())


def _selectors(body: Json) -> set[tuple[str, ...]]:
    """Return each key that the object's selectors read, with each value that they ask for."""
    words: set[tuple[str, ...]] = set()
    for selection in (selection for selection in selections(body) if selection.is_parsed):
        for requirement in selection.selector.requirements:
            values = requirement.values if requirement.operator == "In" else [""]
            words.update((requirement.key, value) for value in values)
    return words
