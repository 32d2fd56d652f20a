"""The files that a kustomization's build reads, found without building it."""

import os
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from kubectl_safelabel.core.kinds.recognition import is_object
from kubectl_safelabel.core.objects import dig
from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.manifests.kustomize.kustomizations import (
    Kustomization,
    Kustomizations,
    parse_quietly,
    read_quietly,
)
from kubectl_safelabel.manifests.work_tree import git_root, is_inside

# kustomize matches the names of fields without regard to case, so these are in lower case.
_RESOURCES = ("resources", "bases", "components")
_PLUGINS = ("generators", "transformers", "validators")
_CONFIGS = ("path", "paths", "patchesstrategicmerge", "targetfilepath")
_OTHER_FILES = ("configurations", "crds", "files", "envs", "env", "valuesfile", "additionalvaluesfiles")
# Under these, a key such as `path` or `env` is a label, or a field of the objects.
_HOLD_NO_FILES = (
    "metadata",
    "commonannotations",
    "annotations",
    "commonlabels",
    "labels",
    "fieldspecs",
    "target",
    "targets",
)
_HELM = ("helmcharts", "helmchartinflationgenerator")
RUNS_HELM, RUNS_PLUGIN = "it runs Helm", "it runs a plugin"
_URL = re.compile(r"(?i)\s*[a-z][a-z0-9+.-]*:/")
# Where a folder is expected, kustomize takes these for Git repositories, even if there is such a folder.
_REPOSITORY = re.compile(r"(?i)git::|[\w.-]+@|github\.com[:/]|[\w-]+(\.[\w-]+)+(:|/.*(//|\.git|\?ref=))")


class Inputs(NamedTuple):
    """What one build reads, by absolute path. The files of the overlay come before those of its bases."""

    resources: list[str]
    configs: list[str]  # Kustomizations, patches, transformers and replacements.
    others: list[str]  # Files whose text a ConfigMap's generator embeds, and schemas.
    secrets: list[str]  # Files whose text a Secret's generator embeds.
    obstacles: list[str]  # Each reason that the build would need the network or a plugin.
    above: list[str]  # The files that are named from outside the folder of their kustomization.
    faults: list[ReportedError]  # Why a kustomization cannot be parsed.

    @classmethod
    def of(cls, resources: Iterable[str] = (), configs: Iterable[str] = ()) -> "Inputs":
        return cls(list(resources), list(configs), others=[], secrets=[], obstacles=[], above=[], faults=[])

    @property
    def files(self) -> list[str]:
        return [*self.configs, *self.resources, *self.others, *self.secrets]

    def list_for(self, field: str, is_secret: bool) -> list[str]:
        """Return the list in which a file belongs, given the field that names it."""
        if is_secret:
            return self.secrets
        return self.resources if field in _RESOURCES else self.configs if field in _CONFIGS else self.others

    def extend(self, other: "Inputs") -> None:
        for field in self._fields:
            getattr(self, field).extend(getattr(other, field))


class InputFinder:
    """A finder of each kustomization's inputs, which looks at each kustomization once."""

    def __init__(self, kustomizations: Kustomizations, repository: str | None = None) -> None:
        """`repository` is the folder that no build may leave. By default it is each one's Git work tree."""
        self._kustomizations, self._repository, self._found = kustomizations, repository, dict[str, Inputs]()

    def inputs(self, kustomization: Kustomization) -> Inputs:
        """Return the files that this kustomization and its bases read."""
        if kustomization.file not in self._found:
            # An empty entry ends the recursion if a kustomization includes itself.
            self._found[kustomization.file] = Inputs.of()
            found = Inputs.of(configs=[kustomization.file])
            repository = self._repository or git_root(kustomization.folder)
            if repository and not is_inside(kustomization.file, repository):
                found.obstacles.append("its kustomization is a link that leads out of the repository")
            else:
                found.faults.extend(filter(None, [kustomization.fault]))
                if any(value and name.casefold() in _HELM for name, value in kustomization.data.items()):
                    found.obstacles.append(RUNS_HELM)
                self._add_named(found, kustomization.data, kustomization.folder, repository)
            self._found[kustomization.file] = Inputs._make(list(dict.fromkeys(items)) for items in found)
        return self._found[kustomization.file]

    def _add_named(self, found: Inputs, data: Any, folder: str, repository: str | None) -> None:
        """Add the files that a kustomization or a plugin's configuration names."""
        generators = [value for name, value in data.items() if name.casefold() == "secretgenerator"]
        in_secrets = set(_file_names(data if dig(data, "kind") == "SecretGenerator" else generators))
        for field, name in sorted(_file_names(data), key=lambda named: named[0] in _RESOURCES):
            path = os.path.normpath(os.path.join(folder, name))
            if field in (*_PLUGINS, "patchesstrategicmerge", "paths") and _is_inline(name):
                self._add_plugins(found, parse_quietly(name) if field in _PLUGINS else [], folder, repository)
            elif _URL.match(name) or (
                field in (*_RESOURCES, *_PLUGINS) and not os.path.isfile(path) and _REPOSITORY.match(name)
            ):
                # The name is left out, because a URL may hold a token.
                found.obstacles.append(f"an entry under {field} is remote")
            elif repository and not is_inside(path, repository):
                found.obstacles.append(f"an entry under {field} leads out of the repository")
            elif field in _PLUGINS:
                base = self._kustomizations.in_folder(path)
                inputs = self.inputs(base) if base else Inputs.of(resources=[path])
                found.extend(inputs._replace(resources=[], configs=[*inputs.configs, *inputs.resources]))
                configs = [config for file in inputs.resources for config in read_quietly(file)]
                self._add_plugins(found, configs, folder, repository)
            elif field in _RESOURCES and (base := self._kustomizations.in_folder(path)):
                found.extend(self.inputs(base))
            elif not os.path.isdir(path):  # A missing file counts, since its deletion breaks the build.
                found.list_for(field, (field, name) in in_secrets).append(path)
                if repository and not is_inside(path, folder):
                    found.above.append(path)

    def _add_plugins(self, found: Inputs, configs: list[Any], folder: str, repository: str | None) -> None:
        for config in filter(is_object, configs):
            if config["apiVersion"] != "builtin" or config["kind"].startswith("Helm"):
                found.obstacles.append(RUNS_HELM if config["apiVersion"] == "builtin" else RUNS_PLUGIN)
            else:
                settings = {name: value for name, value in config.items() if name.casefold() not in _PLUGINS}
                self._add_named(found, settings, folder, repository)


def _is_inline(name: str) -> bool:
    """Return True if an entry that may name a file is a document itself."""
    return "\n" in name or any(isinstance(data, dict | list) for data in parse_quietly(name))


def _file_names(value: Any, field: str = "") -> Iterator[tuple[str, str]]:
    """Yield each string that may name a file or a folder, with the name of the field that holds it."""
    if isinstance(value, dict):
        for key, member in value.items():
            if key.casefold() not in _HOLD_NO_FILES:
                yield from _file_names(member, key.casefold())
    elif isinstance(value, list):
        yield from (named for item in value for named in _file_names(item, field))
    elif (
        isinstance(value, str)
        and field in (*_RESOURCES, *_PLUGINS, *_CONFIGS, *_OTHER_FILES)
        and "\0" not in value
    ):
        yield field, value.split("=", 1)[-1] if field == "files" else value
