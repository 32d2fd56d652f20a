"""Rules for labels and selectors that wrong indentation or a typo has put where nothing reads them."""

import functools
import itertools
import re
from collections.abc import Callable, Iterator

from kubectl_safelabel.checks.check_findings import CheckFinding, has_placeholder
from kubectl_safelabel.core.kinds.known_kinds import KINDS, is_built_in
from kubectl_safelabel.core.kinds.path_tree import PathTree, expand_braces
from kubectl_safelabel.core.kinds.propagation import TEMPLATE_FIELDS
from kubectl_safelabel.core.labels.advice import closest
from kubectl_safelabel.core.labels.syntax import key_problem, value_problem
from kubectl_safelabel.core.objects import OWN_LABELS, Json, Path, at, field_of, path_of, type_in
from kubectl_safelabel.core.selection.selections import selector_fields_of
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
    """Yield a finding for each label, label map or selector that is at the wrong level or misspelt."""
    type_ = type_in(body)
    template = path_of(TEMPLATE_FIELDS.get(type_, ""))[:-2]
    for _, path, metadata in _label_maps(type_).find(body):
        if not metadata.keys() <= _USUAL:
            yield from _check_metadata(body, path[:-1], metadata)
    if template or type_ == "Pod":
        yield from _keys_indented_like(body, (*template, "spec"), "nodeSelector", _POD_SPEC.fullmatch)
    if not (type_ in KINDS and is_built_in(KINDS[type_].group)):
        return
    yield from _misspelt_selectors(body)
    for right, wrong, holder in _wrong_places(type_).find(body, or_missing=False):
        if (value := holder.get(str(wrong[-1]))) and isinstance(value, dict):
            message = f"{field_of(wrong)} is not a field, and nothing reads it"
            yield CheckFinding(wrong, _CODE, message, f"move it to {right}", of_key=True)


def _check_metadata(body: Json, where: Path, metadata: Json) -> Iterator[CheckFinding]:
    """Yield the findings for one `metadata` that has a field other than the usual ones."""
    yield from _misspelt_labels(metadata, where)
    if outdented := list(_keys_indented_like(body, where, "labels", _METADATA.__contains__)):
        yield from outdented
    elif strays := _labels_among_fields(type_in(body), metadata):
        message = f"metadata has no field {quoted(strays[0])}, and nothing reads it as a label"
        yield CheckFinding((*where, strays[0]), _CODE, message, "put each label under labels:", of_key=True)


def _labels_among_fields(type_: str, metadata: Json) -> list[str]:
    """Return the keys directly under `metadata` that were probably meant as labels."""
    # Other tools' files have a kind too, and fields such as `description` in their metadata.
    is_for_cluster = type_ in KINDS or bool(selector_fields_of(type_))
    strays, under_annotations = [], False
    for key, value in metadata.items():
        if key in _USUAL:
            under_annotations = key == "annotations" and value is None
        elif _could_be_label(key, value) and not under_annotations:
            strays.append(key)
    return [key for key in strays if is_for_cluster or "/" in key or key == "app"]


def _could_be_label(key: str, value: object) -> bool:
    """Return True if this member of `metadata` is valid as a label, and is no typo of a real field."""
    if not isinstance(value, str | int | float) or key_problem(key):
        return False
    is_value = not value_problem(str(value)) or has_placeholder(str(value))
    return is_value and not any(_is_typo_of(key, field) for field in _METADATA)


def _misspelt_selectors(body: Json) -> Iterator[CheckFinding]:
    """Yield a finding for each map whose name is a typo of a selector's, such as `spec.selectors`."""
    for right, path, holder in _single_selectors(type_in(body)).find(body):
        for name, value in holder.items():
            if isinstance(value, dict) and value and _is_typo_of(name, right):
                message = f"{quoted(name)} is not a field, and nothing reads it"
                yield CheckFinding((*path[:-1], name), _CODE, message, f"write {right}", of_key=True)


@functools.lru_cache(maxsize=2**10)
def _is_typo_of(name: str, field: str) -> bool:
    return name != field and bool(closest(name, [field.lower()]))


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
    """Return the paths where labels or a selector are put by mistake, each with the correct field."""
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
    if type_ == "Service":
        places |= dict.fromkeys(expand_braces("{,metadata.,spec.ports.*.}selector"), "spec.selector")
    return PathTree(places.items())


@functools.cache
def _label_maps(type_: str) -> PathTree[None]:
    """Return the path of `labels` in each `metadata` of a type: its own, and those of its templates."""
    paths = KINDS[type_].label_paths if type_ in KINDS else [OWN_LABELS]
    return PathTree((path, None) for path in paths if path.endswith(OWN_LABELS))


@functools.cache
def _single_selectors(type_: str) -> PathTree[str]:
    """Return the paths of a type's selectors that are in no list, each with the name of its field."""
    paths = {path for field in selector_fields_of(type_) for path in expand_braces(field.path)}
    return PathTree(
        (path, path.rpartition(".")[2])
        for path in sorted(paths)
        if "*" not in path and path.lower().endswith("selector")
    )
