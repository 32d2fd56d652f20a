"""Skipping `__init__` files is safe only while they do nothing but gather names."""

import ast
import importlib.util
import subprocess
import sys
from pathlib import Path

import pytest

FOLDER = Path(importlib.util.find_spec("kubernetes").submodule_search_locations[0])


@pytest.mark.parametrize("package", ["", "client", "utils"])
def test_a_skipped_file_calls_nothing(package):
    def statements(body):
        for node in body:
            yield from statements(node.body + node.orelse) if isinstance(node, ast.If) else [node]

    top = statements(ast.parse((FOLDER / package / "__init__.py").read_text()).body)
    run = (
        node
        for statement in top
        if not isinstance(statement, ast.FunctionDef)
        for node in ast.walk(statement)
    )
    assert not any(isinstance(node, ast.Call | ast.Attribute) for node in run)


def test_the_libraries_load_without_the_heavy_packages():
    code = (
        "import sys, kubectl_safelabel.cluster.transport, kubectl_safelabel.output.layout as layout;"
        "layout.aligned_lines([['a']]); print(*sys.modules)"
    )
    loaded = set(python(code).split())
    assert {"kubernetes.client.rest", "tabulate"} <= loaded
    assert not {"pydantic", "requests", "kubernetes.config", "websocket", "urllib.request"} & loaded


@pytest.mark.parametrize(
    ("module", "printed"),
    [
        pytest.param("VALUE = 1", "1\n", id="does-without-init"),
        pytest.param("from library import NAME as VALUE", "init ran\n2\n", id="needs-init"),
    ],
)
def test_init_runs_only_for_a_module_that_needs_it(tmp_path, module, printed):
    (tmp_path / "library").mkdir()
    (tmp_path / "library/__init__.py").write_text("print('init ran')\nNAME = 2")
    (tmp_path / "library/part.py").write_text(module)
    code = (
        "from kubectl_safelabel.shortcuts import import_skipping_init;"
        "import_skipping_init('library.part', ['library']); from library.part import VALUE; print(VALUE)"
    )
    assert python(code, cwd=tmp_path) == printed


@pytest.mark.parametrize(
    ("name", "statement", "use"),
    [("heavy", "import heavy", "heavy.twice(2)"), ("heavy.twice", "from heavy import twice", "twice(2)")],
)
def test_a_postponed_module_loads_when_it_is_used(tmp_path, name, statement, use):
    (tmp_path / "heavy.py").write_text("print('loaded')\ndef twice(number): return 2 * number")
    code = (
        "import sys; from kubectl_safelabel.shortcuts import postponing\n"
        f"with postponing('{name}'): {statement}\n"
        f"print('heavy' in sys.modules); print({use}); import heavy; print(heavy.twice(3))"
    )
    assert python(code, cwd=tmp_path).split() == ["False", "loaded", "4", "6"]


def test_a_postponed_pattern_is_compiled_when_it_is_used(tmp_path):
    (tmp_path / "library.py").write_text("import re\nGOOD, BAD = re.compile('a+', re.I), re.compile('(')")
    code = (
        "import re; from kubectl_safelabel.shortcuts import postponing_patterns; before = re.compile\n"
        "with postponing_patterns('library'): import library; ours = re.compile('b')\n"
        "print(library.GOOD.match('Aab')[0], isinstance(ours, re.Pattern), re.compile is before)"
    )
    assert python(code, cwd=tmp_path).split() == ["Aa", "True", "True"]


def python(code, **options):
    return subprocess.check_output([sys.executable, "-c", code], text=True, **options)
