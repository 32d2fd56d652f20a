"""The files that use an edited key and cannot be edited, such as a chart's templates and values."""

import functools
import os
from collections.abc import Container, Iterable, Iterator, Mapping

from kubectl_safelabel.core.document import Text
from kubectl_safelabel.core.report.findings import Finding, Severity
from kubectl_safelabel.core.report.rows import Row
from kubectl_safelabel.core.text import quoted
from kubectl_safelabel.manifests.kustomize.build import text_of
from kubectl_safelabel.manifests.templates import chart_of
from kubectl_safelabel.mentions.in_text import offsets_in
from kubectl_safelabel.stores.store import Proved

_TEMPLATE_ENDINGS = (".yaml", ".yml", ".json", ".tpl")


def left_behind(
    skipped: Iterable[str], loaded: Container[str], edited: Mapping[str, list[Row]]
) -> Iterator[Proved]:
    """Yield a finding for each file that is not edited, and uses a key that is removed, renamed or changed.

    `skipped` are the given files that hold no manifest, and `loaded` are those that do. All paths are
    absolute.
    """
    chart_holding = functools.cache(chart_of)
    at_risk = {
        file: old_rows
        for file, rows in edited.items()
        if (old_rows := [row for row in rows if row.before is not None])
    }
    by_chart: dict[str | None, list[Row]] = {}
    for file, rows in at_risk.items():
        by_chart.setdefault(chart_holding(os.path.dirname(file)), []).extend(rows)
    everywhere = _old_values(row for rows in at_risk.values() for row in rows)
    if not everywhere:
        return
    for file in uneditable_files(skipped, filter(None, by_chart), loaded):
        chart, text = chart_holding(os.path.dirname(file)), text_of(file)
        for key, values in everywhere.items():
            rows = [row for row in by_chart.get(chart, ()) if row.key == key] if chart else []
            values_at_risk = values if rows else ()
            for offset in offsets_in(text, key, values_at_risk):
                severity = Severity.DISRUPTIVE if rows else Severity.WARNING
                message = f"this line uses {quoted(key)}, and this file cannot be edited"
                message += ", unlike others of its chart" if rows else ""
                place = Text(text, os.path.relpath(file)).place(offset)._replace(column=None)
                yield Proved(
                    [Finding(severity, "left-behind", message, "edit it by hand", place=place)], rows
                )


def uneditable_files(skipped: Iterable[str], charts: Iterable[str], loaded: Container[str]) -> list[str]:
    """Return the skipped files, and the templates and values of these charts and of those files' charts."""
    files = dict.fromkeys(skipped)
    for chart in sorted({*charts, *filter(None, map(chart_of, {os.path.dirname(file) for file in files}))}):
        for folder, _, names in sorted(os.walk(chart)):
            files |= {
                os.path.join(folder, name): None for name in sorted(names) if name.endswith(_TEMPLATE_ENDINGS)
            }
    return [
        file
        for file in files
        if file not in loaded and os.path.isfile(file) and os.path.basename(file) != "Chart.yaml"
    ]


def _old_values(rows: Iterable[Row]) -> dict[str, set[str]]:
    values: dict[str, set[str]] = {}
    for row in rows:
        values.setdefault(row.key, set()).add(str(row.before))
    return values
