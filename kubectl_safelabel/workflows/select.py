"""Reading the objects that the requests mean, each of them once."""

import contextlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from kubectl_safelabel.core.kinds.names import name_problem
from kubectl_safelabel.core.kinds.table import kind_of
from kubectl_safelabel.core.labels.edits import merged
from kubectl_safelabel.core.labels.syntax import DNS_SUBDOMAIN, mended
from kubectl_safelabel.core.objects import Ref
from kubectl_safelabel.core.plan.changes import Subject, Unread
from kubectl_safelabel.core.plan.targets import LabelRequest, no_match
from kubectl_safelabel.core.report.errors import Fault, Refusal
from kubectl_safelabel.core.report.report import Result
from kubectl_safelabel.core.text import shell_word
from kubectl_safelabel.workflows.lookups import Lookup, lookups_for
from kubectl_safelabel.workflows.run import Run


class Found(NamedTuple):
    subjects: list[Subject]  # As yet without edits.
    refusal: Refusal | None = None  # Of a list. One object's is in its subject.


def live_subjects(run: Run, requests: Sequence[LabelRequest]) -> list[Subject]:
    lookups = [list(lookups_for(run, request.targets, _refs(run, request))) for request in requests]
    found = fetch(run, (lookup for group in lookups for lookup in group))
    subjects: list[Subject] = []
    for (targets, edits), group in zip(requests, lookups, strict=True):
        picked = [s for lookup in group for s in found[lookup].subjects if s.unread or targets.picks(s.body)]
        faults: list[Fault] = [refusal for lookup in group if (refusal := found[lookup].refusal)]
        if group and not (picked or faults or run.options.ignore_not_found):
            faults.append(no_match(targets, group[0].namespace))
        for fault in faults:
            run.report.fail(fault, targets.place)
        subjects += (subject._replace(edits=edits) for subject in picked)
    return once_each(subjects)


def fetch(run: Run, lookups: Iterable[Lookup]) -> dict[Lookup, Found]:
    found: dict[Lookup, Found] = {}

    def look_up(lookup: Lookup) -> None:
        try:
            found[lookup] = Found([_get(run, lookup)] if lookup.name else _list(run, lookup))
        except Refusal as refusal:
            found[lookup] = Found([], refusal)

    run.each("Reading", dict.fromkeys(lookups), look_up)
    return found


def once_each(subjects: Iterable[Subject]) -> list[Subject]:
    """An object that is named twice gets one patch, with all its edits."""
    unique: dict[object, Subject] = {}
    for subject in subjects:
        identity = (subject.ref.kind, subject.ref.uid or subject.ref, subject.field)
        if first := unique.get(identity):
            edits = merged([*first.edits, *subject.edits])
            subject = first._replace(edits=edits, may_vanish=first.may_vanish and subject.may_vanish)
        unique[identity] = subject
    return list(unique.values())


def _refs(run: Run, request: LabelRequest) -> list[Ref]:
    if not request.targets.in_files:
        return []
    from kubectl_safelabel.workflows.files import objects_in_files

    return [Ref.of(body) for body in objects_in_files(run, request.targets)]


def _list(run: Run, lookup: Lookup) -> list[Subject]:
    selectors = {"labelSelector": lookup.selector, "fieldSelector": lookup.field_selector}
    bodies = run.cluster.each(lookup.resource, lookup.namespace, lookup.field, **selectors)
    return [Subject(Ref.of(body), body, lookup.field, (), may_vanish=True) for body in bodies]


def _get(run: Run, lookup: Lookup) -> Subject:
    try:
        body = run.cluster.get(lookup.ref, lookup.field)
    except Refusal as refusal:
        return Subject(lookup.ref, {}, lookup.field, (), unread=Unread(Result.REJECTED, str(refusal)))
    if body is None:
        return Subject(lookup.ref, {}, lookup.field, (), unread=_why_missing(run, lookup))
    return Subject(Ref.of(body), body, lookup.field, (), may_vanish=run.options.ignore_not_found)


def _why_missing(run: Run, lookup: Lookup) -> Unread:
    ref = lookup.ref
    kind = kind_of(ref)
    problem = kind and name_problem(kind, ref.name)
    reason = problem or "no such object" + (f" in namespace {ref.namespace}" if ref.namespace else "")
    if run.options.ignore_not_found and not problem:
        return Unread(Result.SKIPPED, reason)
    rule = kind.names if kind else DNS_SUBDOMAIN  # Which is the rule for every custom resource.
    if rule and (name := mended(ref.name, rule)) and name != ref.name:
        likely = ref._replace(name=name)
        with contextlib.suppress(Refusal):
            exists = run.cluster.get(likely)
            reason += f"; try {shell_word(str(likely))}" if exists else f"; there is no {likely} either"
    return Unread(Result.FAILED, reason)
