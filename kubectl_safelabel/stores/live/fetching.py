"""Reading a run's target objects from the cluster, each of them once."""

import contextlib
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from kubectl_safelabel.cluster.client import PAGE_SIZE, Cluster, name_selector
from kubectl_safelabel.core.kinds.known_kinds import kind_of
from kubectl_safelabel.core.kinds.names import name_problem
from kubectl_safelabel.core.labels.syntax import DNS_SUBDOMAIN, nearest_valid
from kubectl_safelabel.core.objects import Ref, needs_whole, uid_of
from kubectl_safelabel.core.options import Options
from kubectl_safelabel.core.plan.replay import Edits
from kubectl_safelabel.core.plan.target_objects import TargetObject, gone, merge_duplicates
from kubectl_safelabel.core.plan.targets import LabelRequest, Targets, no_match
from kubectl_safelabel.core.report.errors import Refusal, ReportedError
from kubectl_safelabel.core.report.findings import Severity
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.core.report.rows import NotWritten, Result
from kubectl_safelabel.core.text import listed, shell_word
from kubectl_safelabel.stores.live.lookups import Lookup, lookups_for
from kubectl_safelabel.stores.workers import Workers


class Found(NamedTuple):
    """The result of one lookup in the cluster."""

    target_objects: list[TargetObject]  # The objects, which have no edits yet.
    refusal: Refusal | None = None  # Why a list was refused. A refused get is in `TargetObject.unread`.


class ObjectFetcher(NamedTuple):
    """The part of the live store that reads the target objects, in parallel."""

    cluster: Cluster
    workers: Workers
    options: Options
    report: Report

    def requested(self, requests: Sequence[LabelRequest]) -> list[TargetObject]:
        """Return the objects that the requests select, each once and with its edits."""
        lookups = [self._lookups(request) for request in requests]
        if self.options.rules.is_partial_like_kubectl and any(
            finding.code in ("no-such-type", "unreadable") for finding in self.report.findings
        ):
            return []  # kubectl writes nothing if a type or a path is wrong.
        found = self._fetch((lookup for group in lookups for lookup in group), self._look_up)
        target_objects: list[TargetObject] = []
        for request, group in zip(requests, lookups, strict=True):
            picked = [
                target_object.with_edits(request.intents, lookup.fields)
                for lookup in group
                for target_object in found[lookup].target_objects
                if target_object.unread or request.targets.picks(target_object.body)
            ]
            errors: list[ReportedError] = [refusal for lookup in group if (refusal := found[lookup].refusal)]
            if group and not (picked or errors or self.options.ignore_not_found):
                self._report_no_match(request.targets, group)
            for error in errors:
                self.report.fail(error, request.targets.place)
            target_objects += picked
        return merge_duplicates(target_objects)

    def recorded(self, edits: Edits, may_vanish: bool) -> list[TargetObject]:
        """Return the objects that a saved report names. An object with another uid counts as gone."""
        target_objects = {
            ref: TargetObject(ref, {}, tuple(object_edits.values()), may_vanish=may_vanish)
            for ref, object_edits in edits.items()
        }

        def read(ref: Ref) -> None:
            target_object = target_objects[ref]
            try:
                body = self.cluster.find(ref, needs_whole(edit.field for edit in target_object.intents))
            except Refusal as refusal:
                target_objects[ref] = target_object._replace(unread=NotWritten(Result.REJECTED, str(refusal)))
                return
            is_same = body and uid_of(body) == ref.uid
            target_objects[ref] = (
                target_object._replace(body=body)
                if body and is_same
                else target_object._replace(unread=gone(may_vanish, bool(body)))
            )

        self.workers.each("Reading", edits, read)
        return list(target_objects.values())

    def _fetch(self, lookups: Iterable[Lookup], read: Callable[[Lookup], Found]) -> dict[Lookup, Found]:
        found: dict[Lookup, Found] = {}
        self.workers.each(
            "Reading", dict.fromkeys(lookups), lambda lookup: found.update({lookup: read(lookup)})
        )
        return found

    def _lookups(self, request: LabelRequest) -> list[Lookup]:
        targets, bodies = request.targets, []
        if targets.in_files:
            from kubectl_safelabel.stores.files.local import objects_in_files

            bodies = objects_in_files(targets, self.options, self.report)
        return list(
            lookups_for(self.cluster, targets, list(map(Ref.of, bodies)), request.for_parts, self.report)
        )

    def _look_up(self, lookup: Lookup) -> Found:
        if lookup.name:
            return Found([self._get(lookup)])
        try:
            bodies = self.cluster.each(lookup.resource, lookup.namespace, lookup.whole, **lookup.selectors)
            return Found([TargetObject(Ref.of(body), body, may_vanish=True) for body in bodies])
        except Refusal as refusal:
            return Found([], refusal)

    def _get(self, lookup: Lookup) -> TargetObject:
        try:
            body = self.cluster.get(lookup.ref, lookup.whole)
        except Refusal as refusal:
            return TargetObject(lookup.ref, {}, unread=NotWritten(Result.REJECTED, str(refusal)))
        if body is None:
            return TargetObject(lookup.ref, {}, unread=self._why_missing(lookup))
        return TargetObject(Ref.of(body), body, may_vanish=self.options.ignore_not_found)

    def _why_missing(self, lookup: Lookup) -> NotWritten:
        """Return the result for an object that does not exist, with a hint at the one that was meant."""
        ref = lookup.ref
        kind = kind_of(ref)
        problem = kind and name_problem(kind, ref.name)
        reason = problem or "no such object" + (f" in namespace {ref.namespace}" if ref.namespace else "")
        if self.options.ignore_not_found and not problem:
            return NotWritten(Result.SKIPPED, reason, excused=True)
        rule = kind.names if kind else DNS_SUBDOMAIN  # Every custom resource has this name rule.
        if rule and (name := nearest_valid(ref.name, rule)) and name != ref.name:
            likely = ref._replace(name=name)
            with contextlib.suppress(Refusal):
                exists = self.cluster.get(likely)
                reason += f"; try {shell_word(str(likely))}" if exists else f"; there is no {likely} either"
        elif elsewhere := self._other_namespaces([lookup]):
            reason += f"; it is in {elsewhere}"
        return NotWritten(Result.FAILED, reason)

    def _report_no_match(self, targets: Targets, lookups: list[Lookup]) -> None:
        finding = no_match(targets, lookups[0].namespace).finding
        if targets.may_be_empty or self.options.gates.allows("no-match"):
            finding = finding._replace(severity=Severity.NOTE, suggestion=None)
        if elsewhere := self._other_namespaces(lookups):
            finding = finding._replace(suggestion=f"there are some in {elsewhere}")
        self.report.add([finding.at(targets.place)])

    def _other_namespaces(self, lookups: list[Lookup]) -> str | None:
        """Name the namespaces in which these lookups would find something, if the user may look there."""
        namespaces: set[str] = set()
        for lookup in (lookup for lookup in lookups if lookup.namespace):
            fields = name_selector(lookup.name) if lookup.name else lookup.field_selector
            with contextlib.suppress(ReportedError):  # A hint is not worth an error, or a long wait.
                bodies = self.cluster.each_as_context(
                    lookup.resource,
                    None,
                    whole=False,
                    retry=False,
                    labelSelector=lookup.selector,
                    fieldSelector=fields,
                )
                namespaces.update(str(Ref.of(body).namespace) for body in itertools.islice(bodies, PAGE_SIZE))
        if len(namespaces) == 1:
            return f"namespace {min(namespaces)}: add -n {shell_word(min(namespaces))}"
        return f"namespaces {listed(sorted(namespaces))}: add -n" if namespaces else None
