"""One document of kustomize's configuration, presented as an object whose label keys can be renamed."""

import os
from collections.abc import Iterator, Sequence

from kubectl_safelabel.core.document import Manifest
from kubectl_safelabel.core.kinds.recognition import KUSTOMIZE
from kubectl_safelabel.core.labels.key_moves import KeyMove
from kubectl_safelabel.core.labels.query import Query
from kubectl_safelabel.core.objects import NO_VALUE, Json, Ref, at, new_file_uid, replaced
from kubectl_safelabel.core.plan.target_objects import TargetObject
from kubectl_safelabel.core.plan.targets import LabelRequest
from kubectl_safelabel.core.report.findings import Entry, Place
from kubectl_safelabel.core.report.outcomes import Use
from kubectl_safelabel.core.report.rows import Row
from kubectl_safelabel.manifests.editable import ManifestEdit
from kubectl_safelabel.manifests.kustomize.key_fields import Renames, Syntax, key_fields_in, with_renames
from kubectl_safelabel.manifests.kustomize.rewriting import Action, Rewrite
from kubectl_safelabel.manifests.manifest_file import ManifestFile
from kubectl_safelabel.manifests.parsing import documents


class KustomizeConfig:
    """A kustomization, a transformer, a patch that is no whole object, or a list of replacements.

    `body` holds each of its key fields as a plain map of labels, so the usual flow can plan a rename in it.
    """

    def __init__(self, file: ManifestFile, item: Manifest) -> None:
        self.file, self.item = file, item
        self.key_fields = {key_field.field: key_field for key_field in key_fields_in(item.body)}
        metadata = {"name": os.path.basename(os.path.dirname(file.path)), "uid": new_file_uid()}
        self.body: Json = {"metadata": metadata}
        for field, key_field in self.key_fields.items():
            self.body = replaced(self.body, field, key_field.labels)
        self.body |= {"apiVersion": f"{KUSTOMIZE}/v1beta1", "kind": "Kustomization"}
        self.ref = Ref.of(self.body)

    def target(self, request: LabelRequest) -> TargetObject:
        """Return the document with the request's renames, in each field that `--for` and the keys reach."""
        intents = (
            move._replace(field=field)
            for field, key_field in self.key_fields.items()
            if not key_field.for_parts.isdisjoint(request.for_parts or ["self"])
            for move in request.intents
            if isinstance(move, KeyMove) and move.is_rename and move.among(key_field.labels)
        )
        return TargetObject(self.ref, self.body, tuple(intents), file=self.file.name)

    def edit(self, rows: Sequence[Row]) -> ManifestEdit:
        """Return the change to the document that makes these rows' renames."""
        renames: dict[str, dict[str, tuple[str, str]]] = {}
        for row in rows:
            if row.moved:
                old, new = row.moved.old, row.moved.new
                value = next((r.requested for r in rows if (r.field, r.key) == (row.field, new)), None)
                held = self.key_fields[row.field].labels
                renames.setdefault(row.field, {})[old] = new, held[old] if value is None else value
        changed = [(self.key_fields[field], field_renames) for field, field_renames in renames.items()]
        keys = {old: new for field_renames in renames.values() for old, (new, _) in field_renames.items()}
        paths = [key_field.inline[0] if key_field.inline else key_field.path for key_field, _ in changed]
        return ManifestEdit(self.item, with_renames(self.item.body, changed), keys, paths)

    def renames(self, field: str, move: KeyMove) -> Renames:
        """Return the new key and value for each key that a migration moves in this field.

        A field that gives no value, such as a patch that removes the label, concerns every value.
        """
        key_field, renames = self.key_fields[field], {}
        operation_value = (key_field.operation or {}).get("value")
        for key in filter(move.covers, key_field.labels):
            moved, value = move.of_key(key), key_field.labels[key]
            value = operation_value if isinstance(operation_value, str) else value
            is_bare = value == NO_VALUE or (not value and key_field.syntax is not Syntax.MAP)
            if (new_value := value if is_bare else moved.value_for(value)) is not None:
                renames[key] = moved.new, new_value
        return renames

    def rewrite(self, field: str, action: Action, renames: Renames, companion: Json | None = None) -> Rewrite:
        """Return a change to this field of the document."""
        return Rewrite(
            (self.item.document, *self.item.path), self.key_fields[field], action, renames, companion
        )

    def is_companion(self, rewrite: Rewrite) -> bool:
        """Return True for a `labels` entry whose new keys another entry already puts on more fields."""
        new = dict(rewrite.renames.values())
        return rewrite.key_field.path[-1] == "pairs" and any(
            other.for_parts > rewrite.key_field.for_parts and new.items() <= other.labels.items()
            for other in self.key_fields.values()
        )

    def uses(self, query: Query) -> Iterator[Use]:
        """Yield a line of `--uses` for each field that names the key."""
        for field, key_field in self.key_fields.items():
            for key, value in key_field.labels.items():
                is_bare = value in ("", NO_VALUE)
                if query.covers(key) and (is_bare or query.allows(value)):
                    place = self.place_of(Entry(self.ref, field, key))
                    yield Use(
                        self.ref,
                        field,
                        selects=None,
                        requirement=key if is_bare else f"{key}={value}",
                        matches=None,
                        place=place,
                    )

    def place_of(self, entry: Entry) -> Place:
        """Return the position of a key in one of the key fields."""
        if not (key_field := self.key_fields.get(entry.field or "")):
            return self.item.token(()).place
        path = (*key_field.path, entry.key or "")
        if not key_field.inline:
            return self.item.token(path, of_key=True).place
        outer, number = key_field.inline
        inner = list(documents(at(self.item.body, outer), ""))[number].layout.token(path, of_key=True).place
        return self.item.place_in_text(outer, (inner.line or 1) - 1)
