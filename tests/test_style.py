"""Two habits that slow a reader down, and that no linter rule finds."""

import ast
from collections.abc import Callable
from pathlib import Path

import kubectl_safelabel


def places_where(is_found: Callable[[ast.AST], bool]) -> list[str]:
    return [
        f"{file}:{getattr(node, 'iter', node).lineno}"  # type: ignore[union-attr]
        for file in sorted(Path(kubectl_safelabel.__file__).parent.rglob("*.py"))
        for node in ast.walk(ast.parse(file.read_bytes()))
        if is_found(node)
    ]


def test_no_variable_or_parameter_is_called_own() -> None:
    def is_called_own(node: ast.AST) -> bool:
        return "own" in (getattr(node, "id", None), getattr(node, "arg", None))

    assert not places_where(is_called_own), "Name the thing that it holds."


def test_no_loop_runs_over_a_conditional_expression() -> None:
    def is_such_a_loop(node: ast.AST) -> bool:
        return isinstance(node, ast.For | ast.comprehension) and isinstance(node.iter, ast.IfExp)

    assert not places_where(is_such_a_loop), "Return early, or write the `if` on its own line."
