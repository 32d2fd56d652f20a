"""The fields in which a selection names its label keys. A rename edits these fields."""

from collections.abc import Iterator

from kubectl_safelabel.core.objects import Json, Path, at, dig, field_of, list_at, path_of
from kubectl_safelabel.core.selection.selections import Selection, selections
from kubectl_safelabel.core.selection.selector_fields import SelectorForm


def key_fields(selection: Selection) -> Iterator[str]:
    """Yield each field of the selection that holds either a map of label keys or the name of one key."""
    path, value, form = selection.path, at(selection.body, selection.path), selection.selector_field.form
    if not selection.is_parsed or value is None:
        return
    if form in (SelectorForm.MAP, SelectorForm.KEY, SelectorForm.FIELD_PATH):
        yield field_of(path)
        return
    if isinstance(dig(value, "matchLabels"), dict):
        yield field_of((*path, "matchLabels"))
    expressions = path if form is SelectorForm.REQUIREMENTS else (*path, "matchExpressions")
    items = at(selection.body, expressions)
    for index in range(len(items) if isinstance(items, list) else 0):
        yield field_of((*expressions, index, "key"))


def selections_by_field(body: Json) -> dict[str, list[Selection]]:
    """Return the object's selections, grouped by the fields that name their keys.

    One field can serve two selections, as a Cilium selector does for both pods and namespaces.
    """
    found: dict[str, list[Selection]] = {}
    for selection in selections(body):
        for field in key_fields(selection):
            found.setdefault(field, []).append(selection)
    return found


def path_of_key(body: Json, field: str, key: str | None) -> Path:
    """Return the path at which a label map or a selector names the key, or else the path of the field."""
    path = path_of(field)
    for labels in (path, (*path, "matchLabels")):
        if key is not None and isinstance(value := at(body, labels), dict) and key in value:
            return (*labels, key)
    for requirements in (path, (*path, "matchExpressions")):
        for index, requirement in enumerate(list_at(body, field_of(requirements))):
            if key is not None and dig(requirement, "key") == key:
                return (*requirements, index, "key")
    return path
