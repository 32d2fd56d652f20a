"""The objects of several parts, as one set of manifests for the judge."""

from collections.abc import Callable, Iterable

from kubectl_safelabel.core.objects import Json, Ref, uid_of
from kubectl_safelabel.core.report.findings import NOWHERE, Entry, Place
from kubectl_safelabel.core.selection.pods import source_uid
from kubectl_safelabel.diff.parts import Part
from kubectl_safelabel.manifests.compared import Manifests


class Together:
    """One version of the parts that are deployed side by side."""

    def __init__(
        self, parts: Iterable[tuple[Part, Manifests]], as_deployed: Callable[[Part, Json], Json]
    ) -> None:
        self._parts = list(parts)
        self._origins = {uid_of(body): pair for pair in self._parts for body in pair[1].objects}
        self.objects = [
            as_deployed(part, body) for part, manifests in self._parts for body in manifests.objects
        ]

    def part_of(self, ref: Ref) -> Part:
        return self._origins[ref.uid][0]

    def name_of_part_with(self, ref: Ref) -> str | None:
        origin = self._origins.get(source_uid(ref))
        return origin[0].name if origin else None

    def file_of(self, body: Json) -> str:
        part, manifests = self._origins[uid_of(body)]
        return manifests.file_of(body) or f"{part.key}/"

    def as_written(self, ref: Ref) -> Ref:
        written = (manifests.as_written(ref) for manifests in self._holders(ref))
        return next((found for found in written if found != ref), ref)

    def place_of(self, entry: Entry) -> Place:
        places = (manifests.place_of(entry) for manifests in self._holders(entry.object))
        return next((place for place in places if place.file), NOWHERE)

    def _holders(self, ref: Ref) -> list[Manifests]:
        """Return the manifests that have the object or, if it has no uid, all that may."""
        origin = self._origins.get(source_uid(ref))
        return [origin[1]] if origin else [manifests for _, manifests in self._parts]
