"""The shortcut past the `kubernetes` package's `__init__` files holds only while they just gather names."""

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


def test_the_client_loads_without_the_heavy_packages():
    code = "import sys, kubectl_safelabel.cluster.transport; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "kubernetes.client.rest" in loaded
    assert not {"pydantic", "requests", "kubernetes.config", "websocket"} & set(loaded)
