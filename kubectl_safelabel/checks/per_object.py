"""The rules that need only one object, and the function that runs them all."""

import functools
from collections.abc import Iterator
from typing import Any

from kubectl_safelabel.checks.check_findings import CheckFinding, Origin
from kubectl_safelabel.checks.impossible_selectors import check_contradictions, check_missing_selectors
from kubectl_safelabel.checks.indentation import check_indentation
from kubectl_safelabel.checks.labels import CHECKED_FORMS, check_labels_or_selector, not_a_string
from kubectl_safelabel.checks.lookalikes import lookalikes
from kubectl_safelabel.checks.openshift import CONFIG_BLOCKS, check_pool_config
from kubectl_safelabel.checks.volatile import check_volatile_labels
from kubectl_safelabel.core.kinds.known_kinds import (
    CLUSTER_API,
    KINDS,
    MACHINE_CONFIG,
    NAMESPACE,
    TEMPLATE_LABELS,
    Kind,
)
from kubectl_safelabel.core.kinds.names import name_problem
from kubectl_safelabel.core.kinds.path_tree import PathTree, expand_braces
from kubectl_safelabel.core.kinds.propagation import TEMPLATE_FIELDS
from kubectl_safelabel.core.labels.advice import near_miss
from kubectl_safelabel.core.labels.special_labels import OVERRIDING_LABELS, special_labels_on
from kubectl_safelabel.core.labels.syntax import DNS_SUBDOMAIN
from kubectl_safelabel.core.objects import OWN_LABELS, Json, Path, at, dig, labels_at, path_of, type_in
from kubectl_safelabel.core.report.findings import Severity
from kubectl_safelabel.core.selection.selections import main_selector, main_selector_field, selector_fields_of
from kubectl_safelabel.core.selection.selector_fields import SelectorForm
from kubectl_safelabel.core.text import quoted

# Cluster API's webhooks add these labels to a template, so a manifest may leave them out.
_DEFAULTED = {f"{CLUSTER_API}/{name}-name" for name in ("cluster", "deployment", "set")}
_OWN_LABELS = path_of(OWN_LABELS)


def labels_and_selectors(body: Json) -> Iterator[tuple[SelectorForm, Path, Any]]:
    """Yield the form, path and value of each field that is known for certain to hold labels or a selector."""
    for form, where, holder in _path_tree(type_in(body)).find(body, or_missing=False):
        yield form, where, at(body, where) if isinstance(where[-1], int) else holder[where[-1]]


@functools.cache
def _path_tree(type_: str) -> PathTree[SelectorForm]:
    """Return the paths of a type's label maps and selectors. An unknown type has only metadata.labels."""
    kind = KINDS.get(type_)
    selector_fields = [
        selector_field
        for selector_field in selector_fields_of(type_)
        if kind and selector_field.form in CHECKED_FORMS
    ]
    selectors = {
        where: selector_field.form
        for selector_field in selector_fields
        for where in expand_braces(selector_field.path)
    }
    label_paths = kind.label_paths if kind else [OWN_LABELS]
    return PathTree([*((where, SelectorForm.MAP) for where in label_paths), *selectors.items()])


def check_object(body: Json, origin: Origin) -> list[CheckFinding]:
    """Return the findings for one object's labels, selectors, indentation and names."""
    fields = list(labels_and_selectors(body))
    findings = [
        finding
        for form, where, value in fields
        for finding in check_labels_or_selector(form, value, where, origin)
    ]
    findings += [
        *check_indentation(body),
        *_check_well_known(body, origin, {finding.path for finding in findings}),
    ]
    kind = KINDS.get(type_in(body))
    # These findings are kept apart, because they are no reason to skip the check of the object's selector.
    others = [
        *check_volatile_labels(body, (value for _, where, value in fields if where != _OWN_LABELS)),
        *_check_overridden(body),
    ]
    if not origin.is_patch:
        others += check_missing_selectors(body)
        if _may_have_expressions(body, kind, [value for _, _, value in fields]):
            others += check_contradictions(body, origin)
    if not kind:
        return [*findings, *_check_lookalikes(body, origin), *others]
    if origin.is_patch:
        return [*findings, *others]
    # An invalid label can cause a selector mismatch, so the selector is checked only if all is well so far.
    findings = findings or list(_check_own_selector(kind, body, origin))
    if kind.group == MACHINE_CONFIG and kind.name in CONFIG_BLOCKS:
        of_config = {finding.path: finding for finding in check_pool_config(body)}
        findings = [finding for finding in findings if finding.path not in of_config]
        findings += of_config.values()
    return [*findings, *_check_names(kind, body, origin), *others]


def _may_have_expressions(body: Json, kind: Kind | None, selectors: list[Any]) -> bool:
    """Return False if the object's selectors are all plain maps, which cannot contradict themselves."""
    if not kind:  # Searching the text is several times quicker than finding an unknown kind's selectors.
        return "matchExpressions" in repr(body)
    return any(
        isinstance(selector, list) or (isinstance(selector, dict) and "matchExpressions" in selector)
        for selector in selectors
    )


def _check_overridden(body: Json) -> Iterator[CheckFinding]:
    """Yield a warning for each special label that is ignored because the object also has another."""
    for row in OVERRIDING_LABELS:
        if type_in(body) not in row.on:
            continue
        labels = {key: value for key, value in labels_at(body).items() if value is not None}
        if problem := row.override_problem(labels):
            where = (*_OWN_LABELS, row.overrides)
            yield CheckFinding(
                where, "active-label", *problem, of_key=True, severity=Severity.WARNING, key=row.overrides
            )


def _check_well_known(body: Json, origin: Origin, faulty: set[Path]) -> Iterator[CheckFinding]:
    """Yield findings for misspelt well-known keys and their invalid values, except at the `faulty` paths."""
    object_type = type_in(body)
    fields = {object_type: OWN_LABELS}
    if object_type in TEMPLATE_FIELDS:
        fields["Pod"] = TEMPLATE_FIELDS[object_type]
    for type_, field in fields.items():
        for key, value in labels_at(body, field).items():
            finding = _well_known_finding(type_, key, value, origin)
            if finding and (where := (*path_of(field), key)) not in faulty:
                yield finding._replace(path=where, key=key)


def _well_known_finding(type_: str, key: str, value: Any, origin: Origin) -> CheckFinding | None:
    if meant := near_miss(key):
        message = f"{quoted(key)} is not a well-known key"
        return CheckFinding((), "near-miss", message, f"try {meant}", of_key=True, severity=Severity.WARNING)
    if (
        isinstance(value, str)
        and (rows := special_labels_on(type_, key))
        and not origin.is_placeholder(value)
    ):
        return (problem := rows[0].value_problem(value)) and CheckFinding(
            (), "bad-well-known-value", *problem
        )
    return None


def _check_lookalikes(body: Json, origin: Origin) -> Iterator[CheckFinding]:
    """Yield warnings for fields of an unknown kind that look like label maps and would be invalid as such."""
    for where, labels in lookalikes(body, ()):
        if where != _OWN_LABELS:
            yield from (
                f._replace(severity=Severity.WARNING)
                for f in check_labels_or_selector(SelectorForm.MAP, labels, where, origin)
            )


def _check_names(kind: Kind, body: Json, origin: Origin) -> Iterator[CheckFinding]:
    if kind.names and dig(body, "spec.manualSelector"):  # Then a Job's name is not used as a label value.
        kind = kind._replace(names=DNS_SUBDOMAIN)
    metadata: Json = labels_at(body, "metadata")
    for field, owner in (("name", kind), ("namespace", NAMESPACE)):
        name, where = metadata.get(field), ("metadata", field)
        if name is None or (origin.namespace_is_set and owner is NAMESPACE):
            continue
        if not isinstance(name, str):
            yield not_a_string(f"metadata.{field}", name, where, origin)
        elif name and (problem := name_problem(owner, name)) and not origin.is_placeholder(name):
            # A name like REPLACE_ME is meant to be replaced before it is applied, so it gets only a warning.
            severity = Severity.WARNING if name.isupper() and "-" not in name else Severity.ERROR
            misnamed = (name, owner.names) if owner.names else None
            yield CheckFinding(
                where, "invalid-name", problem, "choose another name", severity=severity, misnamed=misnamed
            )


def _check_own_selector(kind: Kind, body: Json, origin: Origin) -> Iterator[CheckFinding]:
    """Yield a finding for each requirement of the object's selector that its own template does not meet."""
    selector_field = main_selector_field(kind.type)
    if not (selector_field and kind.propagation and isinstance(dig(body, "spec.template"), dict)):
        return
    written, labels = dig(body, selector_field.path), dig(body, TEMPLATE_LABELS)
    # A string in place of a map is a placeholder, which cannot be compared.
    if isinstance(labels, str) or isinstance(written, str) or written == {"matchLabels": labels}:
        return
    selector, labels = main_selector(body), labels_at(body, TEMPLATE_LABELS)
    for requirement in (r for term in selector.terms for r in term if not r.matches(labels)):
        texts = (requirement.key, *requirement.values, labels.get(requirement.key, ""), *labels)
        is_filled_in = requirement.key in _DEFAULTED and requirement.key not in labels
        if not (is_filled_in or any(map(origin.is_placeholder, texts))):
            message = (
                f"the selector does not match this {kind.name}'s own template, on {quoted(requirement.key)}"
            )
            where = path_of(selector_field.path)
            yield CheckFinding(
                where,
                "selector-mismatch",
                message,
                f"make it agree with {TEMPLATE_LABELS}",
                of_key=True,
                key=requirement.key,
            )
