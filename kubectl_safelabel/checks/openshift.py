"""Rules for mistakes in OpenShift files that the API server or the installer accepts without complaint."""

from collections.abc import Iterator
from typing import Any

from kubectl_safelabel.checks.check_findings import CheckFinding, Origin
from kubectl_safelabel.checks.labels import not_a_string
from kubectl_safelabel.core.labels.syntax import DNS_SUBDOMAIN, syntax_error
from kubectl_safelabel.core.objects import Json, Path, dig
from kubectl_safelabel.core.text import quoted

CONFIG_BLOCKS = {"KubeletConfig": "kubeletConfig", "ContainerRuntimeConfig": "containerRuntimeConfig"}
POOL_SELECTOR = "machineConfigPoolSelector"

_HOSTS = ("platform", "baremetal", "hosts")
_OTHER_SETTINGS = ("autoSizingReserved", "logLevel", "tlsSecurityProfile")  # Valid without a config block.


def check_pool_config(body: Json) -> Iterator[CheckFinding]:
    """Yield a finding if a KubeletConfig or ContainerRuntimeConfig lacks settings or a pool selector."""
    block = CONFIG_BLOCKS[body["kind"]]
    spec = body["spec"] if isinstance(body.get("spec"), dict) else {}
    is_needed = _find(body, block) or not any(setting in spec for setting in _OTHER_SETTINGS)
    if is_needed and not (isinstance(spec.get(block), dict) and spec[block]):
        yield _absent(body, block, "config", "has no settings", "indent the settings under it")
    selector = spec.get(POOL_SELECTOR)
    if not selector or (isinstance(selector, dict) and not any(selector.values())):
        fix = 'add matchLabels, such as pools.operator.machineconfiguration.openshift.io/worker: ""'
        yield _absent(body, POOL_SELECTOR, "pool-selector", "selects no pool", fix)


def _absent(body: Json, key: str, topic: str, problem: str, fix: str) -> CheckFinding:
    """Return the finding for a field of `spec` that is misplaced, empty or missing."""
    found = _find(body, key)
    if found and found != ("spec", key):
        message = f"{found[-1]} is misplaced or misspelt, and is dropped"
        return CheckFinding(found, f"misplaced-{topic}", message, f"write it as spec.{key}", of_key=True)
    if found:
        return CheckFinding(found, f"empty-{topic}", f"spec.{key} {problem}", fix, of_key=True)
    place = ("spec" if "spec" in body else "kind",)
    message = f"spec.{key} is missing, so this {body['kind']} {problem}"
    return CheckFinding(place, f"missing-{topic}", message, f"add spec.{key}", of_key=True)


def _find(value: Any, wanted: str) -> Path:
    """Return the path to a key anywhere in nested maps, ignoring case, or () if there is no such key."""
    if not isinstance(value, dict):
        return ()
    for key, member in value.items():
        if key.lower() == wanted.lower():
            return (key,)
        if below := _find(member, wanted):
            return (key, *below)
    return ()


def host_names(data: Any) -> list[tuple[Path, Any]]:
    """Return the path and name of each bare-metal host in an install-config.yaml, a file that has no kind."""
    hosts = dig(data, ".".join(_HOSTS))
    names = [dig(host, "name") for host in hosts] if isinstance(hosts, list) else []
    return [((*_HOSTS, index, "name"), name) for index, name in enumerate(names) if name is not None]


def check_hosts(hosts: list[tuple[Path, Any]], origin: Origin) -> Iterator[CheckFinding]:
    """Yield a finding for each host name that is invalid or used twice.

    A host name becomes an object's name, long after the installer has accepted it.
    """
    seen = set()
    for path, name in hosts:
        if not isinstance(name, str):
            yield not_a_string("the host's name", name, path, origin)
        elif not origin.is_placeholder(name):
            problem = syntax_error(name, DNS_SUBDOMAIN) or (name in seen and "is used twice")
            seen.add(name)
            if problem:
                message = f"host name {quoted(name)} {problem}"
                yield CheckFinding(path, "invalid-name", message, None, misnamed=(name, DNS_SUBDOMAIN))
