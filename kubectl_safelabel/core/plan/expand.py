"""Expansion of intents into the edits of one object, after the object has been read."""

from collections.abc import Iterator, Sequence

from kubectl_safelabel.core.kinds.propagation import SELECTORS, TEMPLATE_FIELDS, label_maps
from kubectl_safelabel.core.labels.edits import Edit, Problem
from kubectl_safelabel.core.labels.key_moves import Intent, KeyMove, reconciled
from kubectl_safelabel.core.labels.move_edits import label_edits
from kubectl_safelabel.core.objects import OWN_LABELS, Json, labels_at, type_in


def expand(intents: Sequence[Intent], body: Json, on_cluster: bool = True) -> list[Edit]:
    """Return one edit for each label of this object that the edits, copies and renames affect."""
    edits: list[Edit] = []
    intents = reconciled(intents) if len(intents) > 1 else intents
    for intent in intents:
        if isinstance(intent, Edit) and (intent.field != SELECTORS or intent.problem or not body):
            edits.append(intent)
        elif intent.problem:
            edits.append(placeholder_edit(intent))
        elif isinstance(intent, KeyMove) and intent.field != SELECTORS:
            edits += (found := label_edits(intent, labels_at(body, intent.field)))
            if not (found or intent.spared):
                edits.append(placeholder_edit(intent))
            edits += _of_other_templates(intent, body, on_cluster)
        elif found := _of_selectors(intent, intents, body):
            edits += found
        elif all(other.field == SELECTORS for other in intents):
            # Files hold all sorts of objects, but on a cluster the user has named this one.
            is_wrong = on_cluster and isinstance(intent, Edit)
            problem = Problem("it has no main selector to edit") if is_wrong else None
            edits.append(placeholder_edit(intent)._replace(value=None, problem=problem, is_placeholder=True))
    return _without_needless_placeholders(edits) if len(intents) > 1 else edits


def _without_needless_placeholders(edits: list[Edit]) -> list[Edit]:
    """Return one edit for each label. Of several moves that each take one value of a key, most find none."""
    best: dict[tuple[str, str, object], Edit] = {}
    for edit in edits:
        label = edit.field, edit.key, edit.problem
        if label not in best or best[label].is_placeholder:
            best[label] = edit
    return list(best.values())


def _of_selectors(intent: Intent, intents: Sequence[Intent], body: Json) -> list[Edit]:
    # An edit to labels alone should not have to load the tables of selectors.
    from kubectl_safelabel.core.plan.expand_selectors import main_selector_edits, selector_renames

    if isinstance(intent, Edit):
        return list(main_selector_edits(intent, body))
    moves = [intent for intent in intents if isinstance(intent, KeyMove) and intent.field == SELECTORS]
    return list(selector_renames(intent, body, moves)) if body else []


def placeholder_edit(intent: Intent) -> Edit:
    """Return an edit that writes nothing, to report a copy, rename or prefix removal as one row.

    This is for a request that is invalid or matches no key. A single-label edit is returned unchanged.
    """
    if isinstance(intent, Edit):
        return intent
    return Edit(
        intent.old,
        None,
        intent.problem,
        line=intent.line,
        field=intent.field,
        moved=intent.of_key(intent.old) if intent.new else None,
        is_placeholder=True,
    )


def _of_other_templates(move: KeyMove, body: Json, on_cluster: bool) -> Iterator[Edit]:
    """Yield the edits that carry a pod template's copy or rename over to job and claim templates.

    An immutable template is left alone, except by a rename in a file, which would otherwise be incomplete.
    """
    if not (body and move.new and move.field == TEMPLATE_FIELDS.get(type_in(body))):
        return
    from kubectl_safelabel.core.selection.immutable import is_immutable

    for field in label_maps(body):
        if field not in (OWN_LABELS, move.field) and (
            (move.is_rename and not on_cluster) or not is_immutable(body, field)
        ):
            yield from label_edits(move._replace(field=field), labels_at(body, field))
