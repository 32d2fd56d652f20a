"""The commands that rename a key on a cluster so that no selector loses an object along the way."""

from kubectl_safelabel.core.objects import Ref
from kubectl_safelabel.core.selection.label_diffs import LabelDiff
from kubectl_safelabel.core.selection.selections import Selection, main_selector
from kubectl_safelabel.core.selection.selectors import Requirement
from kubectl_safelabel.core.text import listed, quoted, shell_word

_MAX_NAMED = 3  # With more namespaces or values than this, a command covers all instead of naming each.
_MAX_OBJECTS = 20


def safe_order(
    old: str, new: str, selections: list[Selection], holders: list[LabelDiff], command: str
) -> str:
    """Return a suggestion with the commands that copy the key, switch the selectors and remove the old key.

    `holders` are the objects that have the old key and match the `selections`. If a selector is immutable,
    the suggestion keeps the old key.
    """
    pair, labeled = shell_word(f"{old}={new}"), _labeled(holders, old)
    movable = _named({selection.ref for selection in selections if not selection.selector_field.immutable})
    steps = [f"{command} {targets} --copy {pair}" for targets in labeled]
    steps += [f"{command} {targets} --for selectors --rename {pair}" for targets in movable]
    fixed = {selection.ref for selection in selections if selection.selector_field.immutable}
    fixed |= {
        holder.ref for holder in holders if holder.is_template and old in main_selector(holder.body).keys
    }
    if fixed:
        why = f"the selector of {listed(sorted(map(str, fixed)))} cannot change"
        return f"keep {quoted(old)}, since {why}, and add the new key beside it: {' && '.join(steps)}"
    steps.append(f"{command} --uses {shell_word(old)}")
    removals = [f"{command} {targets} {shell_word(f'{old}-')}" for targets in labeled]
    return f"the safe order is: {' && '.join(steps)}; and once that lists nothing: {' && '.join(removals)}"


def _labeled(holders: list[LabelDiff], key: str) -> list[str]:
    """Return the target arguments for commands that edit these objects' labels, pod templates first.

    Other objects are selected by label and not by name, since a rollout gives pods new names.
    """
    targets = [f"{names} --for pods" for names in _named({h.ref for h in holders if h.is_template})]
    by_type: dict[str, list[LabelDiff]] = {}
    for holder in holders:
        if not holder.is_template:
            by_type.setdefault(holder.ref.type.lower(), []).append(holder)
    for type_, own in sorted(by_type.items()):
        values = tuple(sorted({holder.before[key] for holder in own}))
        selector = Requirement(key, "In", values) if len(values) <= _MAX_NAMED else key
        namespaces = {holder.ref.namespace for holder in own}
        places = ["-A"] if len(namespaces) > _MAX_NAMED else sorted(map(_in, namespaces))
        targets += (
            f"{shell_word(type_)} -l {shell_word(str(selector))} {place}".rstrip() for place in places
        )
    return targets


def _named(refs: set[Ref]) -> list[str]:
    """Return the target arguments for one command per namespace, or for one in all if there are many."""
    by_place: dict[str, list[str]] = {}
    for ref in refs:
        by_place.setdefault(_in(ref.namespace), []).append(shell_word(str(ref)))
    if len(by_place) > _MAX_NAMED or len(refs) > _MAX_OBJECTS:
        types = ",".join(sorted({ref.type.lower() for ref in refs}))
        return [f"{shell_word(types)} --all {'-A' if len(by_place) > 1 else min(by_place)}".rstrip()]
    return [" ".join([*sorted(names), place]).rstrip() for place, names in sorted(by_place.items())]


def _in(namespace: str | None) -> str:
    return f"-n {shell_word(namespace)}" if namespace else ""
