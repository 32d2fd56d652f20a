"""Measure how many small faults the unit tests catch in the files that `[mutmut]` in setup.cfg lists.

mutmut writes the mutants, and switches one on at a time. `mutmut run` would then start pytest afresh for
each, with every test that calls the mutated function, which takes seconds for a mutant. This script collects
the tests once, and forks for each mutant to run only the tests that reach the mutated statement.
"""

import argparse
import ast
import contextlib
import gc
import importlib
import io
import multiprocessing
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import coverage
import pytest
from mutmut.__main__ import copy_src_dir, create_mutants, walk_mutatable_files
from mutmut.configuration import get_mutants_dir
from mutmut.mutation.data import MutantLineSpans, SourceFileMutationData
from mutmut.mutation.diff_apply import generated_function_names, get_diff_for_mutant
from mutmut.mutation.trampoline import set_mutant_under_test

SURVIVED, CAUGHT, TIMED_OUT = 0, 1, 36  # mutmut's own codes, so that `mutmut browse` can show the results.
NO_RESULT = object()


class Baseline(NamedTuple):
    """What the tests do with no mutant switched on. A test is named by its node ID."""

    failed: list[str]
    seconds: dict[str, float]  # The processor time of each test.
    reaching: dict[Path, dict[int, list[str]]]  # The tests that run each line of each mutated copy.


class MutantRunner:
    """A pytest plugin that replaces the one run of the tests by a run for each mutant."""

    def __init__(self, files: list[SourceFileMutationData]) -> None:
        self._files = files
        self._tests: dict[str, pytest.Item] = {}

    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        if session.testsfailed:
            raise session.Failed("The tests could not be collected.")
        self._tests = {item.nodeid: item for item in session.items}
        session.config.pluginmanager.unregister(name="terminalreporter")
        gc.freeze()  # Or each child would copy the memory that its collector walks through.
        baseline = in_child(self._baseline)
        if baseline.failed:
            sys.exit("These tests fail without any mutant:\n" + "\n".join(baseline.failed))
        for file in self._files:
            print(f"Mutating {file.path}", file=sys.stderr, flush=True)
            self._try_mutants(file, baseline)
            file.save()
        return True

    def _baseline(self) -> Baseline:
        copies = {Path(file.path): str((get_mutants_dir() / file.path).resolve()) for file in self._files}
        measured = coverage.Coverage(data_file=None, config_file=False, include=list(copies.values()))
        measured.set_option("run:core", "ctrace")  # Not every core can tell the tests apart.
        failed, seconds = [], {}
        with measured.collect():
            for test in self._tests:
                measured.switch_context(test)
                start = time.process_time()
                if not self._passes(test):
                    failed.append(test)
                seconds[test] = time.process_time() - start
        lines = measured.get_data().contexts_by_lineno
        return Baseline(failed, seconds, {path: dict(lines(copy)) for path, copy in copies.items()})

    def _try_mutants(self, file: SourceFileMutationData, baseline: Baseline) -> None:
        catches: Counter[str] = Counter()
        for mutant, lines in untried_mutants(file):
            tests = {test for line in lines for test in baseline.reaching[Path(file.path)].get(line, ())}
            # The likeliest to end the run soon go first: quick tests, and those that caught other mutants.
            in_order = sorted(tests, key=lambda test: baseline.seconds[test] / (1 + catches[test]) ** 2)
            failed = in_child(self._first_failure, mutant, in_order, baseline) if tests else None
            if failed is NO_RESULT:
                file.exit_code_by_key[mutant] = TIMED_OUT
            elif failed:
                file.exit_code_by_key[mutant] = CAUGHT
                catches[failed] += 1
            else:
                file.exit_code_by_key[mutant] = SURVIVED

    def _first_failure(self, mutant: str, tests: list[str], baseline: Baseline) -> str | None:
        set_mutant_under_test(mutant)
        for test in tests:
            # Either signal ends the process: the first in an endless loop, the second in an endless wait.
            signal.setitimer(signal.ITIMER_PROF, 2 + 5 * baseline.seconds[test])
            signal.alarm(120)
            if not self._passes(test):
                return test
        return None

    def _passes(self, test: str) -> bool:
        item = self._tests[test]
        failures = item.session.testsfailed
        item.ihook.pytest_runtest_protocol(item=item, nextitem=None)
        return item.session.testsfailed == failures


def in_child(function: Callable[..., Any], *arguments: Any) -> Any:
    """Return the result of a call made in a forked process, or NO_RESULT if the process ran out of time."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=lambda: sender.send(function(*arguments)))
    child.start()
    sender.close()
    try:
        return receiver.recv()
    except EOFError:
        child.join()
        if child.exitcode in (-signal.SIGPROF, -signal.SIGALRM):
            return NO_RESULT
        sys.exit(f"The tests ended without a result, with status {child.exitcode}.")
    finally:
        child.join()


def untried_mutants(file: SourceFileMutationData) -> Iterator[tuple[str, range]]:
    """Yield each mutant that has no result yet, with the lines of its statement in the mutated copy."""
    statements = defaultdict(list)  # Those around each line of the source, outermost first.
    for node in ast.walk(ast.parse(Path(file.path).read_text())):
        if isinstance(node, ast.stmt):
            for line in range(node.lineno, node.end_lineno + 1):
                statements[line].append(node)
    copied = MutantLineSpans.load(file.path).span_by_function_name
    for mutant, span in file.source_span_by_key.items():
        if file.exit_code_by_key[mutant] is None:
            around = [node for node in statements[span.start_line] if node.end_lineno >= span.end_line]
            function = next(node for node in around if isinstance(node, ast.FunctionDef))
            unmutated, _ = generated_function_names(mutant)
            shift = copied[unmutated].end - function.end_lineno
            yield mutant, range(around[-1].lineno + shift, around[-1].end_lineno + shift + 1)


def write_mutants(keep_caught: bool) -> list[SourceFileMutationData]:
    """Have mutmut write its copy of the package, and return the list of mutants of each file."""
    if not keep_caught:
        shutil.rmtree(get_mutants_dir(), ignore_errors=True)
    with contextlib.redirect_stdout(io.StringIO()):  # It would list every file of the package.
        copy_src_dir()
        create_mutants(max_children=1)
    files = [SourceFileMutationData(path=path) for path in sorted(walk_mutatable_files())]
    for file in files:
        file.load()
        for mutant, result in file.exit_code_by_key.items():
            if result == SURVIVED:
                file.exit_code_by_key[mutant] = None
    return files


def run_tests(files: list[SourceFileMutationData], paths: list[str]) -> None:
    """Give each mutant that lacks a result one, from the unit tests in these paths."""
    # Once the copy has been imported, its modules are the ones that the tests get.
    sys.path.insert(0, str(get_mutants_dir().resolve()))
    importlib.import_module("kubectl_safelabel")
    with tempfile.TemporaryDirectory() as folder:
        quick = ["-qq", "--assert=plain", "--tb=native", "-p", "no:cacheprovider", f"--basetemp={folder}/t"]
        if status := pytest.main([*quick, "--ignore=tests/e2e", *paths], plugins=[MutantRunner(files)]):
            sys.exit(status)


def print_survivors(file: SourceFileMutationData) -> None:
    for mutant, result in file.exit_code_by_key.items():
        if result == SURVIVED:
            print(f"{file.path}:{file.source_span_by_key[mutant].start_line}: survived")
            for line in get_diff_for_mutant(mutant, path=file.path).splitlines()[2:]:
                if line.startswith(("-", "+")):
                    print(f"    {line[0]} {line[1:].strip()}")


def print_score(name: str, results: list[int]) -> float:
    """Print and return the percentage of these mutants that were caught."""
    caught = results.count(CAUGHT) + results.count(TIMED_OUT)
    score = 100 * caught / len(results)
    print(f"{score:5.1f}%  {caught:4} of {len(results):4}  {name}")
    return score


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--floor", type=int, default=0, help="fail if a smaller percentage is caught")
    parser.add_argument("--survivors", action="store_true", help="skip the mutants that the last run caught")
    parser.add_argument("paths", nargs="*", help="the test files to use, by default all the unit tests")
    options = parser.parse_args()

    files = write_mutants(keep_caught=options.survivors)
    run_tests(files, options.paths)
    for file in files:
        print_survivors(file)
    print("\nMutants caught:")
    for file in files:
        print_score(str(file.path), list(file.exit_code_by_key.values()))
    results = [result for file in files for result in file.exit_code_by_key.values()]
    if print_score(f"in all, {results.count(TIMED_OUT)} of them by a timeout", results) < options.floor:
        sys.exit(f"The tests must catch {options.floor}% of the mutants.")


if __name__ == "__main__":
    main()
