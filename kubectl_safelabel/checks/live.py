"""Rules for objects in a cluster, and for what only a cluster shows."""

import functools
import json
from collections.abc import Iterator
from typing import Any

from kubectl_safelabel.checks.check_findings import Origin
from kubectl_safelabel.checks.conventions import Conventions
from kubectl_safelabel.checks.per_object import check_object
from kubectl_safelabel.core.kinds.known_kinds import NODE_LABELS
from kubectl_safelabel.core.labels.edits import Edit
from kubectl_safelabel.core.objects import Json, Path, Ref, labels_at
from kubectl_safelabel.core.report.findings import Entry, Finding, Severity, about
from kubectl_safelabel.core.selection.machines import invalid_keys
from kubectl_safelabel.core.selection.selections import own_selector, own_selector_entry
from kubectl_safelabel.core.text import listed, quoted, shell_word


def check_stored(body: Json, conventions: Conventions, all_namespaces: bool) -> Iterator[Finding]:
    ref = Ref.of(body)
    origin = Origin(functools.partial(_spelling, body), is_file=False)
    for finding in (*check_object(body, origin), *conventions.check(body, True)):
        if finding.code != "invalid-name":  # The server took it, so its rule is not ours.
            where = f"in {'.'.join(map(str, finding.path[:-1]))}: " if len(finding.path) > 2 else ""
            home = None if all_namespaces else ref.namespace
            yield about(
                [finding.entry(ref)],
                home,
                finding.severity,
                finding.code,
                where + finding.message,
                finding.suggestion,
            )


def _spelling(value: Any, path: Path) -> str:
    return _spelling(value[path[0]], path[1:]) if path else json.dumps(value)


def check_node_has_labels(machine: Json, node: Json) -> Iterator[Finding]:
    wanted, has, ref = labels_at(machine, NODE_LABELS), labels_at(node), Ref.of(machine)
    blockers = invalid_keys(wanted)
    missing = [quoted(key) for key, value in wanted.items() if has.get(key) != value and key not in blockers]
    if not (missing or blockers):
        return
    message = f"{ref}: {Ref.of(node)} has not got {listed(missing, 10) or 'its labels'}"
    if not blockers:
        yield Finding(
            Severity.WARNING,
            "not-on-node",
            message,
            "if this lasts, see the nodelink controller",
            Entry(ref, NODE_LABELS),
        )
        return
    names = listed([quoted(f"{key}={wanted[key]}") for key in blockers], 10)
    words = [
        str(ref),
        "-n",
        str(ref.namespace),
        "--for",
        "nodes",
        "--",
        *(str(Edit(key, None)) for key in blockers),
    ]
    fix = f"overwrite it, or remove it: kubectl safelabel {' '.join(map(shell_word, words))}"
    yield Finding(
        Severity.ERROR,
        "blocked-labels",
        f"{message}, blocked by the invalid {names}",
        fix,
        Entry(ref, NODE_LABELS, blockers[0]),
    )


def check_has_pool(config: Json, pools: list[Json]) -> Iterator[Finding]:
    ref, selector = Ref.of(config), own_selector(config)
    # An empty selector is a finding already.
    if selector.terms and not any(selector.matches(labels_at(pool)) for pool in pools):
        fix = "compare it with: kubectl safelabel machineconfigpools --all --list"
        yield Finding(
            Severity.ERROR,
            "no-pool",
            f"{ref}: its pool selector matches no MachineConfigPool",
            fix,
            own_selector_entry(config),
        )
