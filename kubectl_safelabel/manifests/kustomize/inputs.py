"""The files that a kustomization's build reads, found without building it."""

import os
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from kubectl_safelabel.core.kinds.recognition import is_object
from kubectl_safelabel.core.objects import dig
from kubectl_safelabel.manifests.kustomize.kustomizations import (
    Kustomization,
    Kustomizations,
    parse_quietly,
    read_quietly,
)

_RESOURCES = ("resources", "bases", "components")
_PLUGINS = ("generators", "transformers", "validators")
_CONFIGS = ("path", "paths", "patchesStrategicMerge", "targetFilePath")
_OTHER_FILES = ("configurations", "crds", "files", "envs", "env")
_REMOTE = re.compile(r"://|^git::|^[\w.-]+@|^github\.com[:/]")


class Inputs(NamedTuple):
    """What one build reads, by absolute path. The files of the overlay come before those of its bases."""

    resources: list[str]
    configs: list[str]  # Kustomizations, patches, transformers and replacements.
    others: list[str]  # Files whose text a ConfigMap's generator embeds, and schemas.
    secrets: list[str]  # Files whose text a Secret's generator embeds.
    obstacles: list[str]  # Each reason that the build would need the network or a plugin.

    @classmethod
    def of(cls, resources: Iterable[str] = (), configs: Iterable[str] = ()) -> "Inputs":
        return cls(list(resources), list(configs), others=[], secrets=[], obstacles=[])

    @property
    def files(self) -> list[str]:
        return [*self.configs, *self.resources, *self.others, *self.secrets]

    def list_for(self, field: str, is_secret: bool) -> list[str]:
        """Return the list in which a file belongs, given the field that names it."""
        if is_secret:
            return self.secrets
        return self.resources if field in _RESOURCES else self.configs if field in _CONFIGS else self.others

    def extend(self, other: "Inputs") -> None:
        for collected, more in zip(self, other, strict=True):
            collected += more


class InputFinder:
    """A finder of each kustomization's inputs, which looks at each kustomization once."""

    def __init__(self, kustomizations: Kustomizations) -> None:
        self._kustomizations, self._found = kustomizations, dict[str, Inputs]()

    def inputs(self, kustomization: Kustomization) -> Inputs:
        """Return the files that this kustomization and its bases read."""
        if kustomization.file not in self._found:
            # An empty entry ends the recursion if a kustomization includes itself.
            self._found[kustomization.file] = Inputs.of()
            found = Inputs.of(configs=[kustomization.file])
            if kustomization.data.get("helmCharts") or kustomization.data.get("helmChartInflationGenerator"):
                found.obstacles.append("it runs Helm")
            self._add_named(found, kustomization.data, kustomization.folder)
            self._found[kustomization.file] = Inputs(*(list(dict.fromkeys(paths)) for paths in found))
        return self._found[kustomization.file]

    def _add_named(self, found: Inputs, data: Any, folder: str) -> None:
        """Add the files that a kustomization or a plugin's configuration names."""
        is_secret = dig(data, "kind") == "SecretGenerator"
        in_secrets = set(_file_names(data if is_secret else dig(data, "secretGenerator")))
        for field, name in sorted(_file_names(data), key=lambda named: named[0] in _RESOURCES):
            path = os.path.normpath(os.path.join(folder, name))
            base = self._kustomizations.in_folder(path) if field in (*_RESOURCES, *_PLUGINS) else None
            if "\n" in name:
                self._add_plugins(found, parse_quietly(name) if field in _PLUGINS else [], folder)
            elif _REMOTE.search(name) or (field in (*_RESOURCES, *_PLUGINS) and not os.path.exists(path)):
                # The name is left out, because a URL may hold a token.
                found.obstacles.append(f"an entry under {field} is remote or missing")
            elif field in _PLUGINS:
                inputs = self.inputs(base) if base else Inputs.of(resources=[path])
                found.extend(inputs._replace(resources=[], configs=[*inputs.configs, *inputs.resources]))
                self._add_plugins(
                    found, [data for file in inputs.resources for data in read_quietly(file)], folder
                )
            elif base:
                found.extend(self.inputs(base))
            elif os.path.isfile(path):
                found.list_for(field, (field, name) in in_secrets).append(path)

    def _add_plugins(self, found: Inputs, configs: list[Any], folder: str) -> None:
        for config in filter(is_object, configs):
            if config["apiVersion"] != "builtin" or config["kind"].startswith("Helm"):
                found.obstacles.append(f"it runs the plugin {config['kind']}")
            else:
                self._add_named(found, {key: config[key] for key in config.keys() - set(_PLUGINS)}, folder)


def _file_names(value: Any, field: str = "") -> Iterator[tuple[str, str]]:
    """Yield each string that may name a file or a folder, with the name of the field that holds it."""
    if isinstance(value, dict):
        for key, member in value.items():
            if key not in ("metadata", "commonAnnotations", "annotations"):
                yield from _file_names(member, key)
    elif isinstance(value, list):
        yield from (named for item in value for named in _file_names(item, field))
    elif (
        isinstance(value, str)
        and field in (*_RESOURCES, *_PLUGINS, *_CONFIGS, *_OTHER_FILES)
        and "\0" not in value
    ):
        yield field, value.split("=", 1)[-1] if field == "files" else value
