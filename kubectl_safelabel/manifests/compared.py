"""Two versions of a set of manifests, made ready for the judge."""

import functools
import os
from collections.abc import Callable
from typing import Protocol

from kubectl_safelabel.core.objects import Json, Ref, uid_of
from kubectl_safelabel.core.report.findings import NOWHERE, Entry, Place
from kubectl_safelabel.core.selection.comparing import compare, match_up
from kubectl_safelabel.core.selection.effects import Effect
from kubectl_safelabel.core.selection.object_cache import ObjectCache
from kubectl_safelabel.core.selection.object_diffs import Comparison


class Manifests(Protocol):
    """Objects that are deployed together: the files of a folder, or what a kustomization builds."""

    objects: list[Json]

    def file_of(self, body: Json) -> str:
        """Return the name by which this object's file is known in both versions."""

    def as_written(self, ref: Ref) -> Ref:
        """Return the name and namespace that one of the objects has in its source file."""

    def place_of(self, entry: Entry) -> Place:
        """Return the file and line of a part of one of the objects, or NOWHERE for any other object."""


class ComparedManifests:
    """An earlier and a later version of some manifests, with their objects paired."""

    def __init__(
        self,
        before: Manifests,
        after: Manifests,
        overlay: str = "",
        counts_as_unchanged: Callable[[Json, Json], bool] = lambda *_: False,
    ) -> None:
        self.before, self.after, self.overlay = before, after, overlay
        self._files = {uid_of(body): side.file_of(body) for side in (before, after) for body in side.objects}
        self.pairs, new, deleted = match_up(
            before.objects, after.objects, lambda body: self._files[uid_of(body)]
        )
        self.pairs = [(old, old if counts_as_unchanged(old, young) else young) for old, young in self.pairs]
        self.new, self.deleted = new, deleted
        self.later = [*(young for _, young in self.pairs), *new]
        self.earlier = [*(old for old, _ in self.pairs), *deleted]

    @functools.cached_property
    def comparison(self) -> Comparison:
        return compare(self.pairs, self.new, self.deleted)

    def fill(self, cache: ObjectCache) -> None:
        """Fill the cache with the earlier objects."""
        cache.fill_with_manifests(
            self.earlier, {uid: os.path.dirname(file) for uid, file in self._files.items()}
        )

    def place_of(self, effect: Effect) -> Place:
        """Return the line of the later version that causes the effect."""
        places = map(self.after.place_of, effect.likely_causes())
        return next((place for place in places if place.file), NOWHERE)
