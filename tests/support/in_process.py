"""Running a command that needs no cluster inside the test's own process, which takes milliseconds."""

import contextlib
import io
import json
import shlex
from typing import NamedTuple
from unittest import mock

from kubectl_safelabel.cli.main import main


class Ran(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def report(self):
        return json.loads(self.out)

    @property
    def results(self):
        return [row["result"] for row in self.report["results"]]

    @property
    def codes(self):
        return [finding["code"] for finding in self.report["findings"]]

    @property
    def disruptive(self):
        return sorted(
            {found["code"] for found in self.report["findings"] if found["severity"] == "disruptive"}
        )


def run(words, output="report"):
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8") for _ in range(2))
    # The command must not take over pytest's own signal handlers.
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err), mock.patch("signal.signal"):
        code = main([*(["-o", output] if output else []), *shlex.split(words)])
    return Ran(code, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())
