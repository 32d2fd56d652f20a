"""The writer for YAML output, which quotes strings so that kubectl reads them back unchanged."""

import yaml

from kubectl_safelabel.core.objects import Json
from kubectl_safelabel.manifests.scalars import resolve

_NO_WRAPPING = 2**30


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def _represent_text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    style = "|" if "\n" in text else None if isinstance(resolve(text), str) else '"'
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _represent_text)


def to_yaml(body: Json) -> str:
    return yaml.dump(body, Dumper=_Dumper, allow_unicode=True, width=_NO_WRAPPING)
