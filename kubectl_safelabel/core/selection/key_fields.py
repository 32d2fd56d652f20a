"""The fields in which a selection names its label keys. A rename edits these fields."""

from collections.abc import Iterator

from kubectl_safelabel.core.objects import Json, Path, at, dig, field_of, list_at, path_of, type_in
from kubectl_safelabel.core.selection.selections import Selection, main_selector_field, selections
from kubectl_safelabel.core.selection.selector_fields import SelectorForm


def key_fields(selection: Selection) -> Iterator[str]:
    """Yield each field of the selection that holds a map of labels, one key, or an expression's values."""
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
    if not isinstance(items, list):
        return
    for index in range(len(items)):
        yield field_of((*expressions, index, "key"))
        if at(selection.body, (*expressions, index, "values")):
            yield field_of((*expressions, index, "values"))


def selections_by_field(body: Json) -> dict[str, list[Selection]]:
    """Return the object's selections, grouped by the fields that name their keys.

    One field can serve two selections, as a Cilium selector does for both pods and namespaces.
    """
    found: dict[str, list[Selection]] = {}
    for selection in selections(body):
        for field in key_fields(selection):
            found.setdefault(field, []).append(selection)
    return found


def main_selector_map(body: Json) -> str | None:
    """Return the field that holds the equality entries of the object's main selector, if it has one."""
    known = main_selector_field(type_in(body))
    others = (
        selection.selector_field._replace(path=selection.field)
        for selection in selections(body)
        if selection.field == "spec.selector"
    )
    selector_field = known or next(others, None)
    if not selector_field or selector_field.form not in (SelectorForm.MAP, SelectorForm.SELECTOR):
        return None
    return selector_field.path + (".matchLabels" if selector_field.form is SelectorForm.SELECTOR else "")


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
