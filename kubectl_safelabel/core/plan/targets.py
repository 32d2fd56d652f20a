"""Parsing of a command line's arguments into target objects and edits."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from kubectl_safelabel.core.kinds.known_kinds import NAMESPACE, is_called, kind_called
from kubectl_safelabel.core.kinds.names import name_problem, unusable_name_problem
from kubectl_safelabel.core.labels.edits import looks_like_edit
from kubectl_safelabel.core.labels.key_moves import Intent, KeyMove, parse_intent, reconciled
from kubectl_safelabel.core.labels.syntax import nearest_valid
from kubectl_safelabel.core.objects import Json, labels_at, type_in
from kubectl_safelabel.core.report.errors import ReportedError, UsageError
from kubectl_safelabel.core.report.findings import NOWHERE, Finding, Place
from kubectl_safelabel.core.selection.selectors import parse_selector
from kubectl_safelabel.core.text import quoted, shell_word, without_login


class Targets(NamedTuple):
    """The objects that a command line or a batch line names or selects."""

    named: tuple[tuple[str, str], ...] = ()  # Each (type, name), as the user typed it.
    types: tuple[str, ...] = ()  # The types to list for --all or a selector, or to pick from files.
    all: bool = False
    selector: str | None = None
    field_selector: str | None = None
    files: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    recursive: bool = False
    kustomize: str | None = None
    render: tuple[str, ...] = ()  # The commands that print the manifests.
    namespace: str | None = None
    all_namespaces: bool = False
    place: Place = NOWHERE  # The position of the batch line, if the targets come from a batch.
    may_be_empty: bool = False  # Finding no object is only worth a note, as when checking a whole type.

    @property
    def in_files(self) -> bool:
        """Return True if the objects come from -f, -k or --render."""
        return bool(self.files or self.kustomize or self.render)

    @property
    def by_query(self) -> bool:
        """Return True if the objects are chosen by --all or a selector."""
        return self.all or self.selector is not None or self.field_selector is not None

    @property
    def picks_some(self) -> bool:
        """Return True if `-l` or a list of types chooses among the objects in files."""
        return self.in_files and bool(self.selector or self.types)

    def picks(self, body: Json) -> bool:
        """Return False if the object comes from a file, and `-l` or the types exclude it."""
        if not self.picks_some:
            return True
        is_of_type = not self.types or any(is_called(word, type_in(body)) for word in self.types)
        return is_of_type and (not self.selector or parse_selector(self.selector).matches(labels_at(body)))

    def as_flags(self) -> list[str]:
        """Return the flags that choose the same objects in another command, beside the types and names."""
        switches = {"--all": self.all, "-A": self.all_namespaces, "-R": self.recursive}
        values = [
            *(("-n", self.namespace), ("-l", self.selector), ("--field-selector", self.field_selector)),
            *(("-f", without_login(file) if "://" in file else file) for file in self.files),
            *(("--exclude", pattern) for pattern in self.exclude),
            ("-k", self.kustomize),
        ]
        given = [word for flag, value in values if value for word in (flag, value)]
        return [flag for flag, is_set in switches.items() if is_set] + given

    def as_typed(self) -> list[str]:
        """Return the targets as the user typed them, for a run that ends before it reads them."""
        named = [f"{type_}/{name}" for type_, name in self.named]
        types = () if self.in_files else self.types
        return list(dict.fromkeys([*named, *types, *self.files, *filter(None, [self.kustomize])]))


class LabelRequest(NamedTuple):
    """Edits, and the objects to make them on."""

    targets: Targets
    intents: tuple[Intent, ...]
    for_parts: tuple[str, ...] = ()  # The values of --for.


def parse_request(
    words: Sequence[str],
    flags: Targets,
    wants_edits: bool = True,
    moves: Sequence[KeyMove] = (),
    for_parts: tuple[str, ...] = (),
    takes_types: bool = False,
) -> LabelRequest:
    """Split the arguments into targets and edits. `flags` holds what the flags say about the targets.

    With `takes_types`, a list of types may stand beside -f or -k.
    """
    _check_flags(flags)
    if (
        takes_types
        and flags.in_files
        and words
        and _is_type_list(words[0], len(words) > 1 or bool(moves) or not wants_edits)
    ):
        flags, words = flags._replace(types=tuple(dict.fromkeys(words[0].split(",")))), words[1:]
    count = 0 if flags.in_files else _count_targets(words)
    edits = reconciled([*map(parse_intent, words[count:]), *moves])
    if flags.in_files and words and not looks_like_edit(words[0]) and kind_called(words[0].split("/")[0]):
        raise UsageError("name the objects either with -f or -k, or by type, not both")
    targets = flags if flags.in_files else _with_words(flags, words[:count])
    if wants_edits and not edits:
        raise _no_edit(targets)
    if "selectors" in for_parts and any(isinstance(e, KeyMove) and not e.is_rename for e in edits):
        raise UsageError("--for selectors takes KEY=VALUE, KEY- and --rename, but no --copy or 'PREFIX/*-'")
    return LabelRequest(targets, edits, for_parts)


def target_errors(targets: Targets) -> Iterator[Finding]:
    """Yield an error for each name, namespace or selector that would be invalid on any cluster."""
    for type_, name in targets.named:
        if problem := unusable_name_problem(name):
            yield ReportedError("invalid-name", f"{type_}: {problem}", "give the object's name").finding
    if targets.namespace and (problem := name_problem(NAMESPACE, targets.namespace)):
        yield ReportedError("invalid-name", problem, "check -n").finding
    if targets.selector is not None:
        try:
            parse_selector(targets.selector)
        except ReportedError as error:
            yield error.finding


def misnamed_targets(targets: Targets) -> Iterator[Finding]:
    """Yield an error for each name that is invalid for its kind, which is guessed from the typed word."""
    for type_, name in targets.named:
        kind = kind_called(type_)
        if kind and kind.names and not unusable_name_problem(name) and (problem := name_problem(kind, name)):
            likely = nearest_valid(name, kind.names)
            yield ReportedError(
                "invalid-name", problem, likely and f"try {shell_word(f'{type_}/{likely}')}"
            ).finding


def no_match(targets: Targets, namespace: str | None = None) -> ReportedError:
    """Return the error for targets that select no object."""
    selectors = " and ".join(quoted(s) for s in (targets.selector, targets.field_selector) if s)
    message = f"found no {','.join(targets.types) or 'object'}"
    message += f" matching {selectors}" if selectors else ""
    message += f" in namespace {namespace}" if namespace else ""
    what = "-f" if targets.in_files and not selectors else "the selector and the namespace"
    return ReportedError("no-match", message, f"check {what}, or add --ignore-not-found")


def _no_edit(targets: Targets) -> UsageError:
    """Return the error for a command with no edit, in which the selector may have been meant as one."""
    labels = (targets.selector or "").split(",")
    if targets.types and all(re.fullmatch(r"[\w./-]+=[\w.-]*", label) for label in labels):
        every = f"{shell_word(','.join(targets.types))} --all {' '.join(labels)}"
        return UsageError(
            f"no label given: -l only chooses the objects that have {targets.selector} already; to set it on"
            f" every object, write {every}; to see their labels, add --list"
        )
    return UsageError("no label given: add KEY=VALUE to set one, KEY- to remove one, or --list to see them")


def _check_flags(flags: Targets) -> None:
    """Refuse target flags that are empty or contradict each other."""
    for flag, selector in (("-l", flags.selector), ("--field-selector", flags.field_selector)):
        if selector is not None and not selector.strip(", \t\r\n"):
            raise UsageError(f"{flag} is empty, and would match everything: use --all if you mean that")
        if selector and flags.all:
            raise UsageError(f"--all and {flag} contradict each other: keep one")
    if flags.kustomize and (flags.files or flags.recursive):
        raise UsageError("-k cannot be used with -f or -R")
    if flags.in_files and flags.field_selector:
        raise UsageError("--field-selector cannot filter files: use -l, or name a type instead")
    if flags.files.count("-") > 1:
        raise UsageError("standard input can be read only once: give -f - once")


def _is_type_list(word: str, is_no_edit: bool) -> bool:
    """Return True if the word is `TYPE[,TYPE]`. An unknown word counts only if it cannot be the edit."""
    names = word.split(",")
    is_shaped = all(re.fullmatch(r"[A-Za-z][\w.-]*\w", name) for name in names)
    return is_shaped and (is_no_edit or all(map(kind_called, names)))


def unknown_types(targets: Targets, types: Iterable[str]) -> Iterator[Finding]:
    """Yield an error for each word beside -f that names neither a known kind nor one of these types."""
    present = set(types)
    for word in targets.types:
        if not (kind_called(word) or any(is_called(word, type_) for type_ in present)):
            fix = "give a kind or its plural; to set a label, write KEY=VALUE"
            yield ReportedError("no-such-type", f"these files have no type {quoted(word)}", fix).finding


def _count_targets(words: Sequence[str]) -> int:
    """Return how many leading arguments are targets. One that cannot be a target is a mistyped edit."""
    count = next((i for i, word in enumerate(words) if looks_like_edit(word)), len(words))
    while count > 1 and _is_mistyped_edit(words[count - 1], words[0], count, count == len(words)):
        count -= 1
    return count


def _is_mistyped_edit(word: str, first: str, position: int, is_last: bool) -> bool:
    """Return True if this argument cannot be a target, given the first argument."""
    if "/" in first:
        prefix, slash, _ = word.partition("/")
        # `example.com/key` looks like `type.group/name`, so it is an edit only if no other edit is given.
        return not slash or (
            is_last and "." in prefix and not first.startswith(prefix) and not kind_called(prefix)
        )
    kind = kind_called(first)
    return position > 2 and ("/" in word or (":" in word and bool(kind and kind.names)))


def _with_words(flags: Targets, words: Sequence[str]) -> Targets:
    """Return `flags` with the types and names from the target arguments added."""
    if not words:
        raise UsageError("no object given: start with TYPE NAME or TYPE/NAME, or use -f")
    first, *names = words
    types = tuple(dict.fromkeys(first.split(",")))
    if "/" not in first:
        named = tuple((type_, name) for type_ in types for name in names)
    elif stray := next((word for word in words if "/" not in word), None):
        raise UsageError(f"{quoted(stray)} has no type: write every object as TYPE/NAME, or none")
    else:
        named = tuple((type_, name) for type_, _, name in (word.partition("/") for word in words))
    if named and flags.by_query:
        raise UsageError(f"{quoted(named[0][1])} is a name, which cannot be used with --all or a selector")
    if not named and not flags.by_query:
        raise UsageError(f"which {quoted(first)}? Add a name, -l SELECTOR or --all")
    return flags._replace(named=named, types=() if named else types)
