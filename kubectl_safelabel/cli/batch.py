"""The reader for `--batch` files, in which each line is a small command line of its own."""

import re
import shlex

from kubectl_safelabel.cli.command import to_request, to_targets
from kubectl_safelabel.cli.flags import GROUPS
from kubectl_safelabel.cli.parser import flags_and_words, parse
from kubectl_safelabel.core.options import Options
from kubectl_safelabel.core.plan.targets import LabelRequest
from kubectl_safelabel.core.report.errors import ReportedError, UsageError
from kubectl_safelabel.core.report.findings import Place
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.manifests.sources import file_source

_LINE_FLAGS = {"for", "copy", "rename", *(flag.name for flag in GROUPS["Targets"])} - {"ignore-not-found"}
_LONGEST_LINE = 100_000
# Comments are removed with this pattern because shlex, unlike a shell, also starts one at the "#" of a=b#c.
_QUOTED_OR_COMMENT = re.compile(r"""\\.|'[^']*'|"(?:[^"\\]|\\.)*"|(?<![^ \t])(#.*)""")


def read_batch(file: str, defaults: LabelRequest, options: Options, report: Report) -> list[LabelRequest]:
    """Return a request for each line of edits. A bad line is reported, and the rest are still read."""
    source, requests = file_source(file), []
    text = source.read()
    if text.lstrip().startswith("{"):
        raise ReportedError(
            "bad-line",
            "this file is JSON, and not a batch of edits",
            "to carry out a dry run's report, use --apply",
            Place(source.name),
        )
    for number, line in enumerate(re.split(r"\r\n|\r|\n", text), 1):
        place = Place(source.name, number)
        try:
            if words := _words(line):
                requests.append(_request(words, defaults, place))
        except UsageError as error:
            report.fail(ReportedError("bad-line", str(error), place=place))
    if not (requests or report.refused or options.ignore_not_found):
        raise ReportedError(
            "no-match", "this batch has no edits", "add --ignore-not-found to allow that", Place(source.name)
        )
    return requests


def _words(line: str) -> list[str]:
    """Split a line into words as a shell would, dropping any comment."""
    if len(line) > _LONGEST_LINE:
        raise UsageError(f"this line is over the limit of {_LONGEST_LINE:,} characters: split it")
    try:
        return shlex.split(_QUOTED_OR_COMMENT.sub(lambda found: "" if found[1] else found[0], line).strip())
    except ValueError:
        raise UsageError(
            "this line ends inside quotes, or in a backslash: keep each edit on one line"
        ) from None


def _request(words: list[str], defaults: LabelRequest, place: Place) -> LabelRequest:
    """Return one line's request, taking the namespace and --for from `defaults` if the line has none."""
    for flag, _ in flags_and_words(words):
        if flag and flag.name not in _LINE_FLAGS:
            raise UsageError(f"--{flag.name} is for the whole run: move it to the command line")
    flags = parse(words)
    targets = to_targets(flags)
    if "-" in targets.files:
        raise UsageError("a line cannot read standard input: name a file")
    vars(flags)["for"] = vars(flags)["for"] or defaults.for_parts
    request = to_request(
        flags, targets._replace(namespace=targets.namespace or defaults.targets.namespace, place=place)
    )
    return request._replace(intents=tuple(intent._replace(line=place.line) for intent in request.intents))
