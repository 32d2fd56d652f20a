"""Rendering objects in kubectl's `-o` formats."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from kubectl_safelabel.core.objects import FILE_UID_PREFIX, Json, Ref, dig
from kubectl_safelabel.core.report.errors import ReportedError, UsageError
from kubectl_safelabel.core.text import escaped
from kubectl_safelabel.kubectl import run_kubectl

TEMPLATES = (
    *("go-template", "go-template-file", "template", "templatefile"),
    *("jsonpath", "jsonpath-as-json", "jsonpath-file"),
)
_SAMPLE_OBJECT: Json = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "x"}}


class ObjectFormat(NamedTuple):
    """The value of `-o`, with the flags that affect how it prints objects."""

    output: str
    template: str | None
    allow_missing_keys: bool
    managed_fields: bool

    @property
    def is_template(self) -> bool:
        """Return True for a Go template or JSONPath format."""
        return self.output.partition("=")[0] in TEMPLATES


def check_format(format_: ObjectFormat) -> None:
    """Raise UsageError if the output template is broken, so that the run fails before it writes."""
    try:
        if format_.is_template:
            _through_kubectl([_SAMPLE_OBJECT], format_)
    except ReportedError as error:
        if "error executing" not in str(error):  # Such an error may be due only to the sample object.
            raise UsageError(str(error)) from None


def render(bodies: Sequence[Json], format_: ObjectFormat) -> str:
    """Return the objects as text in this format."""
    bodies = list(map(_without_file_uid, bodies))
    if format_.is_template:
        return _through_kubectl(bodies, format_) if bodies else ""
    if format_.output == "name":
        return "".join(f"{escaped(str(Ref.of(body)))}\n" for body in bodies)
    if not format_.managed_fields:
        bodies = [_without(body, "managedFields") for body in bodies]
    if format_.output == "json":
        return "".join(json.dumps(body, indent=4, sort_keys=True) + "\n" for body in bodies)
    from kubectl_safelabel.manifests.yaml_writer import to_yaml

    return "---\n".join(map(to_yaml, bodies))


def _without_file_uid(body: Json) -> Json:
    """Return the object without the uid that the plugin gives to objects read from files."""
    return _without(body, "uid") if str(dig(body, "metadata.uid")).startswith(FILE_UID_PREFIX) else body


def _without(body: Json, name: str) -> Json:
    if dig(body, f"metadata.{name}") is None:
        return body
    return body | {"metadata": {key: value for key, value in body["metadata"].items() if key != name}}


def _through_kubectl(bodies: list[Json], format_: ObjectFormat) -> str:
    """Return the objects as kubectl renders them with the template, by way of an empty local patch."""
    flags = [f"--output={format_.output}", f"--allow-missing-template-keys={format_.allow_missing_keys}"]
    flags += [f"--template={format_.template}"] if format_.template else []
    empty_patch = ("patch", "--local", "--filename=-", "--type=merge", "--patch={}")
    objects = "\n".join(map(json.dumps, bodies)).encode()
    return run_kubectl(*empty_patch, *flags, stdin=objects, purpose="the output template").decode(
        errors="replace"
    )
