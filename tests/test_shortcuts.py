"""The shortcuts hold only while the libraries do no more at import than they do now."""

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
        "layout.laid_out([['a']]); print(*sys.modules)"
    )
    loaded = set(python(code).split())
    assert {"kubernetes.client.rest", "tabulate"} <= loaded
    assert not {"pydantic", "requests", "kubernetes.config", "websocket", "importlib.metadata"} & loaded


def test_a_library_that_needs_more_than_a_version_still_loads(tmp_path):
    (tmp_path / "needy.py").write_text("from importlib.metadata import files\nprint(files.__module__)")
    code = "from kubectl_safelabel.shortcuts import preload; preload('needy'); import needy"
    assert python(code, cwd=tmp_path) == "importlib.metadata\n"


def python(code, **options):
    return subprocess.check_output([sys.executable, "-c", code], text=True, **options)
