"""`--history`, and picking some of a past run's objects."""

from kubectl_safelabel import history
from kubectl_safelabel.core.kinds.known_kinds import is_built_in, kind_called
from kubectl_safelabel.core.objects import Json, Ref, dig, labels_at
from kubectl_safelabel.core.plan.replay import Edits
from kubectl_safelabel.core.plan.targets import LabelRequest, Targets
from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.core.report.outcomes import PastRun, RunList
from kubectl_safelabel.core.report.report import Report, RunInfo
from kubectl_safelabel.stores.store import ClusterStore
from kubectl_safelabel.workflows.undo_and_apply import find_report, open_report, records_of, warn_and_skip


def show_history(
    name: str | None, targets: Targets, store: ClusterStore, report: Report
) -> PastRun | RunList:
    """Return the run with this name, or else this cluster's runs, limited to any named targets."""
    if name:
        return open_report(find_report(name))
    named = [(_types(word, store), name) for word, name in targets.named]
    runs = [
        _summary(file, head)
        for file, head in records_of(store.server, report)
        if not named or _touches(file, named, targets.namespace, report)
    ]
    return RunList(runs)


def only_targets(edits: Edits, targets: Targets, store: ClusterStore, report: Report) -> Edits:
    """Return the past run's edits of these targets only. It is an error if the run changed none of them."""
    if not targets.named:
        uids = {target_object.ref.uid for target_object in store.read([LabelRequest(targets, ())])}
        picked = [ref for ref in edits if ref.uid in uids]
    else:
        picked = [
            ref for word, name in targets.named for ref in _named(edits, word, name, targets, store, report)
        ]
    if not (picked or report.refused):
        raise ReportedError(
            "no-match", "that run changed none of these objects", "--history ID shows what it did"
        )
    return {ref: edits[ref] for ref in picked}


def _named(
    edits: Edits, word: str, name: str, targets: Targets, store: ClusterStore, report: Report
) -> list[Ref]:
    """Return the edited objects that `word/name` means, and report an error if there is none.

    Without -n, the context's namespace decides only if the run has that name in several namespaces.
    """
    types = _types(word, store)
    refs = [ref for ref in edits if _is(ref, types, name, targets.namespace)]
    if len(refs) > 1 and not targets.all_namespaces:
        refs = [ref for ref in refs if _is(ref, types, name, targets.namespace or store.namespace)]
    if not refs:
        report.fail(
            ReportedError(
                "no-match",
                f"that run did not change {word}/{name}",
                "check -n; --history ID shows what it did",
            )
        )
    return refs


def _types(word: str, store: ClusterStore) -> set[str]:
    """Return the types that the word means. A built-in kind is resolved without asking the server."""
    kind = kind_called(word)
    return {kind.type} if kind and is_built_in(kind.group) else store.types_called(word)


def _is(ref: Ref, types: set[str], name: str, namespace: str | None) -> bool:
    return ref.type in types and ref.name == name and (not namespace or ref.namespace in (None, namespace))


def _touches(file: str, named: list[tuple[set[str], str]], namespace: str | None, report: Report) -> bool:
    """Return True if the run recorded in this file changed any of the named objects."""
    try:
        refs = {row.object for row in open_report(file).report.rows if row.object and row.changed}
    except ReportedError as error:
        warn_and_skip(error, report)
        return False
    return any(_is(ref, types, name, namespace) for ref in refs for types, name in named)


def _summary(file: str, head: Json) -> Json:
    """Return a run's entry in the list of runs.

    A record from the first release has no `run` field, so its ID and time come from the file's name.
    """
    known = RunInfo(*history.id_and_time(file))._asdict()
    run = {name: dig(head, f"run.{name}") or value for name, value in known.items()}
    return run | {"changed": head.get("changed"), "summary": labels_at(head, "summary"), "record": file}
