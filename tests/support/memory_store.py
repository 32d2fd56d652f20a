"""A store that holds its objects in memory, for testing the flow.

It is no model of the API server. What depends on how the server behaves is tested end to end.
"""

import contextlib

from kubectl_safelabel.core.kinds.known_kinds import kind_called
from kubectl_safelabel.core.kinds.propagation import label_fields
from kubectl_safelabel.core.objects import OWN_LABELS, Ref, labels_at, replaced
from kubectl_safelabel.core.plan.authorship import differences
from kubectl_safelabel.core.plan.changes import write_stages
from kubectl_safelabel.core.plan.target_objects import TargetObject, gone, merge_duplicates
from kubectl_safelabel.core.report.errors import Forbidden
from kubectl_safelabel.core.report.findings import NOWHERE
from kubectl_safelabel.core.report.rows import NotWritten, Result, State
from kubectl_safelabel.core.selection.selectors import EVERYTHING, parse_selector
from kubectl_safelabel.mentions.in_objects import mentions_in
from kubectl_safelabel.stores.store import Counterpart


class MemoryStore:
    where, server, namespace = "in memory", "memory://test", "shop"

    def __init__(self):
        self.objects = {}  # By `kind/name`.
        self.written = []  # The names, in the order in which they were written.
        self.denied = set()  # Names whose rehearsal is refused.
        self.failing = set()  # Names whose write fails.
        self.admission = lambda body: body
        self.before_write = lambda name: None
        self.options = self.report = None

    def open(self, options, report):
        self.options, self.report = options, report
        report.server = self.server
        return self

    def report_to(self, report):
        self.report = report

    def add(self, *bodies):
        self.objects |= {name_of(Ref.of(body)): body for body in bodies}

    def labels(self, name, field=OWN_LABELS):
        return labels_at(self.objects[name], field)

    def types_called(self, word):
        return {kind_called(word).type}

    def place_of(self, entry):
        return NOWHERE

    def prove(self, changes):
        return ()

    def other_uses(self, query):
        return ()

    def mentions(self, query, cache, namespaces, visit):
        for body in self.objects.values():
            visit(body)
            yield from mentions_in(body, query, cache.types)

    def starting_lists(self, requests):
        return contextlib.nullcontext()

    def fill(self, cache):
        cache.fill_with(self.objects.values())

    def read(self, requests):
        return merge_duplicates(
            target.with_edits(request.intents, label_fields(target.ref.type, request.for_parts))
            for request in requests
            for target in self._find(request.targets)
        )

    def read_recorded(self, edits, may_vanish):
        by_ref = {Ref.of(body): body for body in self.objects.values()}
        return [
            TargetObject(
                ref,
                by_ref.get(ref, {}),
                tuple(own.values()),
                unread=None if ref in by_ref else gone(may_vanish, False),
            )
            for ref, own in edits.items()
        ]

    def counterparts(self, manifests, namespace):
        found = []
        for manifest in manifests:
            name = name_of(Ref.of(manifest))
            placed = replaced(manifest, "metadata.namespace", Ref.of(manifest).namespace or self.namespace)
            error = Forbidden(403, "forbidden") if name in self.denied else None
            found.append(Counterpart(placed, None if error else self.objects.get(name), error))
        return found

    def rehearse(self, changes):
        for change in changes:
            if name_of(change.ref) in self.denied:
                change.refuse(NotWritten(Result.REJECTED, "denied"))
            elif change.pending and change.is_stored_as_asked(answer := self.admission(change.preview())):
                change.also = differences(change.ref, change.body, answer, change.accepted)
                change.advance(State.REHEARSED)

    def write(self, changes):
        for change in (change for stage in write_stages(changes) for change in stage if change.pending):
            if self.report.stop.is_set():
                return
            self.before_write(name := name_of(change.ref))
            if name in self.failing:
                change.refuse(NotWritten(Result.FAILED, "the write failed"))
                if not self.options.partial:
                    self.report.stop.set()
                continue
            self.objects[name] = self.admission(change.preview())
            self.written.append(name)
            change.settle(self.objects[name], self.options.field_manager)

    def _find(self, targets):
        for word, name in targets.named:
            kind = kind_called(word)
            if body := self.objects.get(f"{kind.name.lower()}/{name}"):
                yield TargetObject(Ref.of(body), body)
            else:
                ref = Ref(f"{kind.group}/v1".lstrip("/"), kind.name, None, name)
                yield TargetObject(ref, {}, unread=NotWritten(Result.FAILED, "no such object"))
        types = {kind_called(word).type for word in targets.types}
        selector = parse_selector(targets.selector) if targets.selector else EVERYTHING
        for body in self.objects.values():
            if Ref.of(body).type in types and selector.matches(labels_at(body)):
                yield TargetObject(Ref.of(body), body, may_vanish=True)


def name_of(ref):
    return f"{ref.kind.lower()}/{ref.name}"
