"""Rules for label maps and selectors."""

import functools
from collections.abc import Iterator
from typing import Any

from kubectl_safelabel.checks.check_findings import CheckFinding, Origin
from kubectl_safelabel.core.labels import syntax
from kubectl_safelabel.core.objects import Path, dig
from kubectl_safelabel.core.selection.selector_fields import SelectorForm
from kubectl_safelabel.core.text import listed, quoted

CHECKED_FORMS = (SelectorForm.MAP, SelectorForm.SELECTOR, SelectorForm.NODE_TERM, SelectorForm.REQUIREMENTS)

_SET_OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist")
_OPERATORS = {
    SelectorForm.SELECTOR: _SET_OPERATORS,
    SelectorForm.NODE_TERM: (*_SET_OPERATORS, "Gt", "Lt"),
    SelectorForm.REQUIREMENTS: (*_SET_OPERATORS, "Gt", "Lt", "Gte", "Lte"),
}
_FIELDS = {
    SelectorForm.SELECTOR: ("matchLabels", "matchExpressions"),
    SelectorForm.NODE_TERM: ("matchExpressions", "matchFields"),
}


def check_labels_or_selector(
    form: SelectorForm, value: Any, path: Path, origin: Origin
) -> Iterator[CheckFinding]:
    """Yield a finding for each invalid key, value, operator or structure in a label map or a selector."""
    if form is SelectorForm.REQUIREMENTS:
        yield from _check_requirements(form, value, path, origin)
    elif not isinstance(value, dict):
        yield from _wrong_shape(value, path, origin, "a map of key: value")
    elif form is not SelectorForm.MAP:
        yield from _check_selector(form, value, path, origin)
    else:
        for key, label in value.items():
            if type(label) is str and _is_valid(key, label):
                continue
            if finding := _key_finding(key, (*path, key), origin):
                yield finding._replace(of_key=True, key=key)
            if finding := _value_finding(key, label, (*path, key), origin):
                yield finding._replace(key=key)


def not_a_string(what: str, value: Any, path: Path, origin: Origin) -> CheckFinding:
    """Return the finding for a value that is not a string. `what` names the value in the message."""
    if isinstance(value, dict | list):
        shape = "a map" if isinstance(value, dict) else "a list"
        return CheckFinding(
            path, "not-a-string", f"{what} is {shape}, not a string", "check the indentation", of_key=True
        )
    if value is None:
        return CheckFinding(
            path, "no-value", f"{what} is missing, so the key is dropped", 'write "" for an empty value'
        )
    written = origin.written(path)
    reading = "a boolean" if isinstance(value, bool) else "a number"
    message = f"{what} is {written}, which kubectl reads as {reading}"
    return CheckFinding(path, "not-a-string", message, f"quote it: {quoted(written)}")


@functools.lru_cache(maxsize=2**12)  # Most labels are valid, and an object repeats them in several fields.
def _is_valid(key: str, value: str) -> bool:
    return not (syntax.key_problem(key) or syntax.value_problem(value))


def _key_finding(key: str, path: Path, origin: Origin) -> CheckFinding | None:
    problem = syntax.key_problem(key)
    if not problem or origin.is_placeholder(key):
        return None
    better = syntax.nearest_valid_key(key)
    return CheckFinding(path, "invalid-key", problem, f"try {better}" if better else "choose another key")


def _value_finding(key: str, value: Any, path: Path, origin: Origin) -> CheckFinding | None:
    if value is None and origin.is_patch:
        return None
    if not isinstance(value, str):
        finding = not_a_string(f"the value of {quoted(key)}", value, path, origin)
        return (
            finding._replace(suggestion="this selector is a plain map: write the labels without matchLabels")
            if key == "matchLabels"
            else finding
        )
    problem = syntax.value_problem(value)
    if not problem or origin.is_placeholder(value):
        return None
    better = syntax.nearest_valid_value(value)
    fix = f"try {quoted(better)}" if better else "choose another value"
    fix += ", or move it to an annotation" if syntax.belongs_in_annotation(value) else ""
    return CheckFinding(path, "invalid-value", f"label {quoted(key)}: {problem}", fix)


def _check_selector(
    form: SelectorForm, selector: dict[str, Any], path: Path, origin: Origin
) -> Iterator[CheckFinding]:
    for field, value in selector.items():
        here = (*path, field)
        if field not in _FIELDS[form] and not origin.is_placeholder(field):
            fix = f"put it under {' or '.join(_FIELDS[form])}, or check its indentation"
            yield CheckFinding(
                here, "bad-selector", f"{quoted(field)} is not a field of this selector", fix, of_key=True
            )
        elif field == "matchLabels":
            yield from check_labels_or_selector(SelectorForm.MAP, value, here, origin)
        elif field == "matchExpressions":
            yield from _check_requirements(form, value, here, origin)


def _check_requirements(form: SelectorForm, value: Any, path: Path, origin: Origin) -> Iterator[CheckFinding]:
    if not isinstance(value, list):
        yield from _wrong_shape(value, path, origin, "a list of requirements")
        return
    for index, requirement in enumerate(value):
        # Entries of matchLabelExpressions have no operator field, and behave like In.
        if path[-1] == "matchLabelExpressions" and isinstance(requirement, dict):
            requirement = requirement | {"operator": "In"}
        key = dig(requirement, "key")
        for finding in _check_requirement(form, requirement, (*path, index), origin):
            yield finding._replace(key=key) if isinstance(key, str) else finding


def _check_requirement(
    form: SelectorForm, requirement: Any, path: Path, origin: Origin
) -> Iterator[CheckFinding]:
    if not (
        isinstance(requirement, dict) and requirement.get("key") is not None and "operator" in requirement
    ):
        yield CheckFinding(
            path, "bad-selector", "a requirement needs a key and an operator", "add what is missing"
        )
        return
    key, values = requirement["key"], requirement.get("values")
    if not isinstance(key, str):
        yield not_a_string("the key", key, (*path, "key"), origin)
        return
    if finding := _key_finding(key, (*path, "key"), origin):
        yield finding
    if not isinstance(values, list | None):
        yield from _wrong_shape(values, (*path, "values"), origin, "a list")
        return
    if finding := _operator_finding(
        form, str(requirement["operator"]), len(values or ()), (*path, "operator"), origin
    ):
        yield finding
    for index, value in enumerate(values or ()):
        if finding := _value_finding(key, value, (*path, "values", index), origin):
            yield finding


def _operator_finding(
    form: SelectorForm, operator: str, values: int, path: Path, origin: Origin
) -> CheckFinding | None:
    """Return a finding if the operator is unknown, or does not take this number of values."""
    if operator not in _OPERATORS[form]:
        fix = f"the operators are {listed(_OPERATORS[form], 8)}"
        return (
            None
            if origin.is_placeholder(operator)
            else CheckFinding(path, "bad-selector", f"{quoted(operator)} is not an operator", fix)
        )
    if operator.endswith("In"):
        fits, takes = values > 0, "at least one value"
    elif "Exist" in operator:
        fits, takes = values == 0, "no values"
    else:
        fits, takes = values == 1, "exactly one value"
    return (
        None
        if fits
        else CheckFinding(
            path, "bad-selector", f"{operator} takes {takes}", "change the operator or the values"
        )
    )


def _wrong_shape(value: Any, path: Path, origin: Origin, shape: str) -> Iterator[CheckFinding]:
    """Yield a finding that the value must have this shape, unless the value is null or a placeholder."""
    if value is not None and not (isinstance(value, str) and origin.is_placeholder(value)):
        name = next(step for step in reversed(path) if isinstance(step, str))
        yield CheckFinding(
            path, "wrong-shape", f"{name} must be {shape}", "check its dashes, colons and indentation"
        )
