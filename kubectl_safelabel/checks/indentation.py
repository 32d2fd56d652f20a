"""Rules for labels and node selectors that wrong indentation or a typo has put where nothing reads them."""

import functools
import itertools
import re
from collections.abc import Callable, Iterator

from kubectl_safelabel.checks.check_findings import CheckFinding
from kubectl_safelabel.core.kinds.known_kinds import KINDS, is_built_in
from kubectl_safelabel.core.kinds.path_tree import PathTree, expand_braces
from kubectl_safelabel.core.kinds.propagation import TEMPLATE_FIELDS
from kubectl_safelabel.core.labels.advice import closest
from kubectl_safelabel.core.objects import OWN_LABELS, Json, Path, at, field_of, path_of, type_in
from kubectl_safelabel.core.text import listed, quoted

_CODE = "misplaced-labels"
# These real fields hold a string, a number or a boolean, so they could be mistaken for stray labels.
_METADATA = {
    *("name", "generateName", "namespace", "uid", "resourceVersion", "generation", "selfLink", "clusterName"),
    *("creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds"),
}
_USUAL = _METADATA | {"labels", "annotations"}
_POD_SPEC = re.compile(
    "(activeDeadline|terminationGracePeriod)Seconds|(dns|preemption|restart)Policy|host(IPC|Network|PID|Users|name(Override)?)"
    "|(node|priorityClass|runtimeClass|scheduler|serviceAccount)Name|automountServiceAccountToken|enableServiceLinks"
    "|priority|serviceAccount|setHostnameAsFQDN|shareProcessNamespace|subdomain"
)


def check_indentation(body: Json) -> Iterator[CheckFinding]:
    """Yield a finding for each label, label map or node selector that is at the wrong level."""
    type_ = type_in(body)
    template = path_of(TEMPLATE_FIELDS.get(type_, ""))[:-2]
    for where in dict.fromkeys([("metadata",), (*template, "metadata")]):
        if isinstance(metadata := at(body, where), dict) and not metadata.keys() <= _USUAL:
            yield from _keys_indented_like(body, where, "labels", _METADATA.__contains__)
            yield from _misspelt_labels(metadata, where)
    if template or type_ == "Pod":
        yield from _keys_indented_like(body, (*template, "spec"), "nodeSelector", _POD_SPEC.fullmatch)
    is_known = type_ in KINDS and is_built_in(KINDS[type_].group)
    for right, wrong, holder in _wrong_places(type_).find(body, or_missing=False) if is_known else ():
        if (value := holder.get(str(wrong[-1]))) and isinstance(value, dict):
            yield CheckFinding(
                wrong,
                _CODE,
                f"{field_of(wrong)} is not a field, and nothing reads it",
                f"move it to {right}",
                of_key=True,
            )


def _misspelt_labels(metadata: Json, where: Path) -> Iterator[CheckFinding]:
    for name, value in metadata.items():
        if name not in _USUAL and isinstance(value, dict) and closest(name, ["labels"]):
            message = f"{quoted(name)} is not a field, and nothing reads it"
            yield CheckFinding((*where, name), _CODE, message, "write labels", of_key=True)


def _keys_indented_like(
    body: Json, where: Path, name: str, is_field: Callable[[str], object]
) -> Iterator[CheckFinding]:
    """Yield a finding if keys that belong inside the map `name` follow it at the same indentation."""
    holder = at(body, where)
    if isinstance(holder, dict) and name in holder and next(reversed(holder)) != name:
        keys = list(holder)
        following = keys[keys.index(name) + 1 :]
        if strays := list(
            itertools.takewhile(
                lambda key: (
                    isinstance(holder[key], str | int | float) and not is_field(key) and "$" not in key
                ),
                following,
            )
        ):
            keys = [quoted(key) for key in strays]
            message = f"{listed(keys)} is indented like {name}:, so it is outside that map"
            yield CheckFinding((*where, strays[0]), _CODE, message, f"indent it under {name}:", of_key=True)


@functools.cache
def _wrong_places(type_: str) -> PathTree[str]:
    """Return the paths where labels or a node selector are put by mistake, each with the correct field."""
    template = TEMPLATE_FIELDS.get(type_, "").removesuffix("metadata.labels")
    places = dict.fromkeys(expand_braces("{,spec.,metadata.annotations.}labels"), OWN_LABELS)
    if template:
        places |= dict.fromkeys(
            expand_braces(template + "{,spec.,metadata.annotations.}labels"), f"{template}metadata.labels"
        )
    if template or type_ == "Pod":
        right = f"{template}spec.nodeSelector"
        near = expand_braces(
            f"{{,spec.,{template},{template}metadata.,{template}spec.containers.*.}}nodeSelector"
        )
        places |= {place: right for place in near if place != right}
    return PathTree(places.items())
