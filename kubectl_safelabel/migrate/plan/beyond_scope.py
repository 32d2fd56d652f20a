"""What a migration's plan says about the old key in places that the migration does not edit."""

from collections.abc import Iterator

from kubectl_safelabel.core.kinds.propagation import NODE_TEMPLATES
from kubectl_safelabel.core.labels.node_groups import node_group_of
from kubectl_safelabel.core.objects import (
    OWN_LABELS,
    Json,
    Ref,
    controller_of,
    dig,
    labels_at,
    list_at,
    uid_of,
)
from kubectl_safelabel.core.plan.edit_rules import EditRules
from kubectl_safelabel.core.report.findings import Entry, Finding, Severity, about
from kubectl_safelabel.core.selection.pods import pod_template
from kubectl_safelabel.core.text import it_or_them, quoted, shell_word
from kubectl_safelabel.migrate.plan.steps import Migration

_CODE = "left-behind"
_MOST_NAMED = 20  # A suggested command names up to this many targets, and selects more by their label.


def beyond_scope(migration: Migration, rules: EditRules) -> Iterator[Finding]:
    """Yield findings on nodes and namespaces that keep the old key, and on what brings it to new nodes."""
    yield from _not_targets(migration, rules)
    nodes = {labels.ref.uid for labels in migration.holders.maps if labels.ref.type == "Node"}
    if nodes:
        whole = [node for node in migration.cache.all("Node") if uid_of(node) in nodes]
        yield from _makers_of_nodes(migration, whole)
        yield from _taints_and_tolerations(migration)


def _not_targets(migration: Migration, rules: EditRules) -> Iterator[Finding]:
    move, cache = migration.move, migration.cache
    bodies = (*cache.all("Node", whole=False), *cache.all("Namespace", whole=False))
    refs = [
        Ref.of(body)
        for body in bodies
        if move.among(labels_at(body)) and uid_of(body) not in migration.holders.edited
    ]
    if not refs:
        return
    targets = list(map(str, refs))
    if len(refs) > _MOST_NAMED and not move.old.endswith("*"):
        types = ",".join(sorted({ref.kind.lower() for ref in refs}))
        targets = [types, "-l", move.old if move.old_value is None else f"{move.old}={move.old_value}"]
    command = " ".join([rules.command, *map(shell_word, ["--migrate", move.pair, "-A", *targets])])
    text = (
        f"{quoted(move.old)} is there too, and this run leaves it; this command migrates {it_or_them(refs)}"
    )
    yield about(list(map(Entry, refs)), None, Severity.NOTE, _CODE, text, command)


def _makers_of_nodes(migration: Migration, nodes: list[Json]) -> Iterator[Finding]:
    move, old = migration.move, quoted(migration.move.old)
    makers = [
        Entry(Ref.of(body), field)
        for type_, field in NODE_TEMPLATES.items()
        for body in migration.cache.all(type_)
        if move.among(labels_at(body, field)) and not controller_of(body)
        if uid_of(body) not in migration.holders.edited
    ]
    if makers:
        text = f"the next new node gets {old} from here, and not the new key"
        yield about(makers, None, Severity.WARNING, _CODE, text, f"name {it_or_them(makers)} as a target too")
    by_group: dict[str, list[Entry]] = {}
    for node in nodes:
        if group := node_group_of(labels_at(node)):
            by_group.setdefault(group, []).append(Entry(Ref.of(node), OWN_LABELS))
    for group, entries in by_group.items():
        text = f"if {group} sets {old}, its next new node gets that key, and not the new one"
        yield about(entries, None, Severity.WARNING, _CODE, text, "add the new key to that group first")


def _taints_and_tolerations(migration: Migration) -> Iterator[Finding]:
    def uses_key(body: Json, field: str) -> bool:
        return any(migration.move.covers(str(dig(item, "key"))) for item in list_at(body, field))

    tainted = [node for node in migration.cache.all("Node") if uses_key(node, "spec.taints")]
    tolerating = [
        body
        for body in migration.selectable.bodies
        if not controller_of(body) and uses_key(pod_template(body) or body, "spec.tolerations")
    ]
    for bodies, what in ((tainted, "taint"), (tolerating, "toleration")):
        if bodies:
            text = f"a {what} has the key {quoted(migration.move.old)} too, and stays as it is"
            entries = [Entry(Ref.of(body)) for body in bodies]
            yield about(entries, migration.scope.namespace, Severity.NOTE, _CODE, text)
