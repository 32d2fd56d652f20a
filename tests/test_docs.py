"""The docs' tables of findings, held to the catalogue."""

import re

from kubectl_safelabel.core.report.codes import CODES
from scripts.tools import ROOT


def test_the_docs_list_every_code_and_no_other():
    listed = set()
    for page in (ROOT / "docs").glob("*.md"):
        for table in re.findall(
            r"(?m)^\| Code \| (?:Severity|Disruptive).*\n((?:\|.*\n)+)", page.read_text()
        ):
            listed.update(
                code for row in table.splitlines() for code in re.findall(r"`(.*?)`", row.split("|")[1])
            )
    assert listed == set(CODES)


def test_every_code_is_given_somewhere():
    sources = (path for path in (ROOT / "kubectl_safelabel").rglob("*.py") if path.name != "codes.py")
    text = "".join(path.read_text() for path in sources)
    built = re.compile("(missing|empty|misplaced)-(config|pool-selector)")
    assert [code for code in CODES if f'"{code}"' not in text and not built.fullmatch(code)] == []
