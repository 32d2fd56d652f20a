"""kubectl's `-o` formats."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from kubectl_safelabel.core.objects import FILE_UID_PREFIX, Json, Ref, dig
from kubectl_safelabel.core.report.errors import ReportedError, UsageError
from kubectl_safelabel.core.text import escaped
from kubectl_safelabel.kubectl import run_kubectl
from kubectl_safelabel.manifests.yaml_writer import to_yaml

TEMPLATES = (
    *("go-template", "go-template-file", "template", "templatefile"),
    *("jsonpath", "jsonpath-as-json", "jsonpath-file"),
)
_SAMPLE_OBJECT: Json = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "x"}}


class ObjectFormat(NamedTuple):
    output: str
    template: str | None
    allow_missing_keys: bool
    managed_fields: bool

    @property
    def is_template(self) -> bool:
        return self.output.partition("=")[0] in TEMPLATES


def check_format(format_: ObjectFormat) -> None:
    """Find a broken template now, and not after the write."""
    try:
        if format_.is_template:
            _through_kubectl([_SAMPLE_OBJECT], format_)
    except ReportedError as error:
        if "error executing" not in str(error):  # That only says that it does not fit the stand-in.
            raise UsageError(str(error)) from None


def render(bodies: Sequence[Json], format_: ObjectFormat) -> str:
    bodies = list(map(_without_file_uid, bodies))
    if format_.is_template:
        return _through_kubectl(bodies, format_) if bodies else ""
    if format_.output == "name":
        return "".join(f"{escaped(str(Ref.of(body)))}\n" for body in bodies)
    if not format_.managed_fields:
        bodies = [_without(body, "managedFields") for body in bodies]
    if format_.output == "json":
        return "".join(json.dumps(body, indent=4, sort_keys=True) + "\n" for body in bodies)
    return "---\n".join(map(to_yaml, bodies))


def _without_file_uid(body: Json) -> Json:
    return _without(body, "uid") if str(dig(body, "metadata.uid")).startswith(FILE_UID_PREFIX) else body


def _without(body: Json, name: str) -> Json:
    if dig(body, f"metadata.{name}") is None:
        return body
    return body | {"metadata": {key: value for key, value in body["metadata"].items() if key != name}}


def _through_kubectl(bodies: list[Json], format_: ObjectFormat) -> str:
    flags = [f"--output={format_.output}", f"--allow-missing-template-keys={format_.allow_missing_keys}"]
    flags += [f"--template={format_.template}"] if format_.template else []
    empty_patch = ("patch", "--local", "--filename=-", "--type=merge", "--patch={}")
    objects = "\n".join(map(json.dumps, bodies)).encode()
    return run_kubectl(*empty_patch, *flags, stdin=objects, purpose="the output template").decode(
        errors="replace"
    )
