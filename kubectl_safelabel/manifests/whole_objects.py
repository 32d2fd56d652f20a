"""Reading files in which every document must be an object that can be labeled, as `kubectl label -f` does."""

from collections.abc import Iterator

from kubectl_safelabel.core.document import Manifest
from kubectl_safelabel.core.kinds.known_kinds import kind_of
from kubectl_safelabel.core.objects import OWN_LABELS, Json, Ref, dig, labels_at, path_of, replaced
from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.core.text import quoted
from kubectl_safelabel.manifests.manifest_file import ManifestFile
from kubectl_safelabel.manifests.parsing import manifests_in


def whole_objects(file: ManifestFile, need_names: bool, check_templates: bool = False) -> Iterator[Json]:
    """Yield the file's objects, and raise an error for anything else in it."""
    if file.source.is_only_for_kustomize:
        return
    for document in file.documents(file.source.read()):
        for manifest in manifests_in(document):
            if manifest.body is not None:
                _check_identity(manifest, need_names)
                kind = kind_of(Ref.of(manifest.body))
                if check_templates and kind and kind.propagation:
                    _check_strings(manifest, kind.propagation.field)
                _check_strings(manifest, OWN_LABELS)
                yield _with_empty_values(manifest.body)


def _check_identity(manifest: Manifest, need_name: bool) -> None:
    """Raise an error if a field that identifies the object is missing, or it or the labels are mistyped."""
    required = ("apiVersion", "kind", "metadata.name") if need_name else ("apiVersion", "kind")
    for field in ("apiVersion", "kind", "metadata", "metadata.name", "metadata.namespace", OWN_LABELS):
        value = dig(manifest.body, field)
        shape, word = (dict, "map") if field in ("metadata", OWN_LABELS) else (str, "string")
        if not isinstance(value, shape | None):
            fix, place = "check its quotes and indentation", manifest.token(path_of(field)).place
            raise ReportedError("bad-manifest", f"{field} is not a {word}", fix, place)
        if not value and field in required:
            raise _missing(manifest, field)


def _missing(manifest: Manifest, field: str) -> ReportedError:
    # A capital, or a no-break space pasted from a web page, is easy to overlook.
    if isinstance(manifest.body, dict):
        for key in manifest.body:
            if key != field and key.strip().lower() == field.lower():
                place = manifest.token((key,), of_key=True).place
                return ReportedError(
                    "bad-manifest", f"{quoted(key)} is not {field}", "type that key again", place
                )
    fix, place = "add it, or leave the file out", manifest.token(()).place
    return ReportedError("bad-manifest", f"this document has no {field}", fix, place)


def _check_strings(manifest: Manifest, field: str) -> None:
    """Raise an error for a label value that is not a string. Only the object's own labels may be null."""
    for key, value in labels_at(manifest.body, field).items():
        if not isinstance(value, str) and (value is not None or field != OWN_LABELS):
            place = manifest.token((*path_of(field), key)).place
            fix = 'write "" for an empty value' if value is None else "quote it"
            raise ReportedError(
                "not-a-string", f"the value of label {quoted(key)} is not a string", fix, place
            )


def _with_empty_values(body: Json) -> Json:
    """Return the object with "" for each label that has no value, as `kubectl label --local` reads it."""
    labels = labels_at(body)
    if None in labels.values():
        return replaced(body, OWN_LABELS, {key: value or "" for key, value in labels.items()})
    return body
