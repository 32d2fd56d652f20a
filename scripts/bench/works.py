"""The benchmark's rows. Each group gets a fresh cluster, so that one's objects cost the next nothing."""

import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from scripts import tools
from scripts.bench import data, delay, diffing, recreating
from scripts.controlplane import ControlPlane

# kubectl's arguments, a call on each line, given a label value that no object has yet. It is not timed.
Calls = Callable[[str], str]


class Work(NamedTuple):
    name: str
    rounds: int
    baseline: Calls
    ours: Calls
    ratio: float | None = None  # The limit: either a ratio,
    most: float | None = None  # or a figure.
    measures: str = "time"
    against: str = "kubectl"


def same(name: str, rounds: int, words: Calls, ratio: float | None = None, **more) -> Work:
    return Work(name, rounds, lambda v: f"label {words(v)}", lambda v: f"safelabel {words(v)}", ratio, **more)


def tenfold(name: str, rounds: int, call: Callable[[int, str], str]) -> Work:
    small, large = (lambda v: call(1000, v)), (lambda v: call(10_000, v))
    return Work(f"{name}, 10,000", rounds, small, large, 12, against="1,000")


def far_away(plane: ControlPlane) -> Iterator[Work]:
    targets = {
        "Node": lambda: f"node {data.node(plane)}",
        "Pod behind a Service": lambda: f"pod p0 -n {data.pods_and_services(plane, 20, selected=True)}",
        "ConfigMap": lambda: f"cm c0 -n {data.configmaps(plane, 1)}",
    }
    with delay.relay(plane.port, 0.100) as url:
        for name, target in targets.items():
            # The median leaves out the first round, in which kubectl fills its discovery cache.
            yield same(
                f"One {name}, 100 ms away", 11, lambda v, t=target: f"{t()} a={v} --overwrite -s {url}", 2
            )


def starting(plane: ControlPlane) -> Iterator[Work]:
    def with_history(count: int) -> str:
        return f"env XDG_STATE_HOME={data.history(plane, count)} kubectl safelabel"

    yield same("One object", 21, lambda v: f"cm c0 -n {data.configmaps(plane, 1)} a={v} --overwrite", 4)
    yield same("--local, one file", 21, lambda v: f"--local -f {tools.ROOT}/examples/pod.yaml a={v}", 2.8)
    yield from far_away(plane)
    yield Work(
        "One object, with 10,000 records in the history",
        21,
        lambda v: f"{with_history(0)} cm c0 -n {data.configmaps(plane, 1)} a={v} --overwrite",
        lambda v: f"{with_history(10_000)} cm c0 -n {data.configmaps(plane, 1)} a={v} --overwrite",
        1.1,
        against="None",
    )
    yield Work(
        "--undo, with 10,000 records in the history",
        11,
        lambda _: f"{with_history(100)} --undo --overwrite",
        lambda _: f"{with_history(10_000)} --undo --overwrite",
        1.2,
        against="100",
    )
    yield same(
        "One Service, with 14 CRDs", 21, lambda v: f"svc web -n {data.add_ons(plane)} a={v} --overwrite", 5.5
    )


def add_ons(plane: ControlPlane) -> Iterator[Work]:
    def edit(value: str) -> str:
        return f"cm c0 -n {data.many_add_ons(plane)} a={value} --overwrite"

    name = "One ConfigMap, with 156 CRDs"
    yield same(name, 21, edit, 5)
    yield same(name, 1, lambda v: f"{edit(v)} -v 6", most=45, measures="requests")
    yield Work(
        "One ConfigMap beside 10,000 PolicyReports",
        21,
        lambda v: f"safelabel {edit(v)}",
        lambda v: f"safelabel cm c0 -n {data.policy_reports(plane, 10_000)} a={v} --overwrite",
        1.1,
        against="None beside it",
    )


def labeling(plane: ControlPlane) -> Iterator[Work]:
    def on_all(count: int, value: str) -> str:
        return f"cm --all -n {data.configmaps(plane, count)} a={value} --overwrite"

    def after_labeling(count: int, value: str, words: str) -> str:
        command = ["kubectl", "safelabel", *on_all(count, value).split()]
        subprocess.run(command, env=plane.environment(plane.folder), capture_output=True, check=True)
        return f"safelabel {words}"

    def lines(value: str) -> list[str]:
        return [f"cm c{n} a={value}-{n} -n {data.configmaps(plane, 1000)}" for n in range(200)]

    def batch(value: str) -> str:
        (path := plane.folder / "batch").write_text("\n".join(lines(value)))
        return f"safelabel --batch {path} --overwrite"

    yield same("1,000 objects, loopback", 5, lambda v: on_all(1000, v), 0.9)
    with delay.relay(plane.port, 0.020) as url:
        yield same("1,000 objects, 20 ms away", 3, lambda v: f"{on_all(1000, v)} -s {url}", 0.18)
    yield Work(
        "A batch of 200 lines",
        3,
        lambda v: "\n".join(f"label {line} --overwrite" for line in lines(v)),
        batch,
        0.15,
        against="200 calls",
    )
    yield Work(
        "Renaming a key on 1,000 objects",
        5,
        lambda v: f"safelabel {on_all(1000, v)}",
        lambda _: f"safelabel cm --all -n {data.configmaps(plane, 1000)} --rename a=b --overwrite",
        1.2,
        against="Setting one",
    )
    yield Work(
        "--migrate on 1,000 objects",
        3,
        lambda v: after_labeling(1000, v, f"cm --all -n {data.configmaps(plane, 1000)} --rename a={v}"),
        lambda v: after_labeling(1000, v, f"-n {data.configmaps(plane, 1000)} --migrate a={v} --yes"),
        3,
        against="--rename",
    )
    yield same("10,000 objects", 1, lambda v: on_all(10_000, v), most=110, measures="peak memory")
    yield tenfold("Labeling", 1, lambda count, v: f"safelabel {on_all(count, v)}")
    yield tenfold("--undo", 1, lambda count, v: after_labeling(count, v, "--undo"))


def recreates(plane: ControlPlane) -> Iterator[Work]:
    def recreate(count: int) -> str:
        return f"safelabel --recreate -f {recreating.with_other_selectors(plane, count)} --yes"

    with plane.controllers("deployment,replicaset,garbagecollector"):
        yield Work(
            "--recreate, 100 Deployments",
            3,
            lambda _: recreate(10),
            lambda _: recreate(100),
            12,
            against="10",
        )
        yield Work(
            "--recreate, one Deployment",
            5,
            lambda _: f"replace --force --cascade=orphan -f {recreating.with_other_selectors(plane, 1)}",
            lambda _: recreate(1),
            most=1,
            measures="absence",
        )


def services(plane: ControlPlane) -> Iterator[Work]:
    def pods(count: int) -> str:
        return f"-n {data.pods_and_services(plane, count)}"

    # kubectl fills every Service, and we empty them all again: the most that impact has to work out.
    yield Work(
        "1,000 pods behind 50 Services",
        5,
        lambda _: f"label pods --all {pods(1000)} track=live",
        lambda _: f"safelabel pods --all {pods(1000)} track- --yes",
        1.3,
    )
    yield tenfold(
        "Impact on pods", 3, lambda count, _: f"safelabel pods --all {pods(count)} track=live --dry-run"
    )
    yield tenfold("--uses over pods", 3, lambda count, _: f"safelabel --uses app {pods(count)}")
    yield tenfold(
        "--uses over scripts in ConfigMaps",
        3,
        lambda count, _: f"safelabel --uses app -n {data.scripts_in_configmaps(plane, count)}",
    )


def namespaces(plane: ControlPlane) -> Iterator[Work]:
    def edit(value: str) -> str:
        return f"safelabel ns -l {data.namespaces(plane, 1000)} env={value} --overwrite --dry-run"

    yield Work(
        "1,000 namespaces that 1,000 NetworkPolicies select",
        5,
        lambda v: f"{edit(v)} --no-impact",
        edit,
        2.5,
        measures="processor time",
        against="--no-impact",
    )

    def all_pods(_: str) -> str:
        data.namespaces(plane, 1000)
        return "pods -A --all app- --dry-run=client -v 6"

    yield same("pods -A --all over 1,000 namespaces", 1, all_pods, most=60, measures="requests")


def nodes(plane: ControlPlane) -> Iterator[Work]:
    def edit(value: str) -> str:
        return f"nodes -l {data.nodes(plane, 1000, 30)} pool={value} --overwrite"

    def away_from_pods(value: str) -> str:
        command = ["kubectl", "label", *edit("a").split()]
        subprocess.run(command, env=plane.environment(plane.folder), capture_output=True, check=True)
        return f"safelabel {edit(value)}"

    name = "1,000 nodes that run 30,000 pods"
    yield Work(name, 1, lambda v: f"label {edit(v)}", away_from_pods, most=300, measures="peak memory")


def files(plane: ControlPlane) -> Iterator[Work]:
    def check(name: str, path: Callable[[], str], ratio: float, **more) -> Work:
        return Work(
            f"--check, {name}",
            3,
            lambda _: f"label --local -f {path()} a=b",
            lambda _: f"safelabel --check -f {path()}",
            ratio,
            **more,
        )

    def check_folder(count: int, _: str) -> str:
        return f"safelabel --check -f {data.manifest_folder(plane.folder, count)}"

    def in_place(count: int, value: str) -> str:
        return f"safelabel --in-place -f {data.manifest_folder(plane.folder, count)} a={value} --overwrite"

    yield check("10,000 manifests in one file", lambda: data.manifests(plane.folder, 10_000), 1.5)
    for form in ("yaml", "json"):
        name, path = (
            f"a {form.upper()} List of 10,000 pods",
            lambda form=form: data.pod_list(plane.folder, 10_000, form),
        )
        yield check(name, path, 1, measures="peak memory")
    # With a file each, the disk decides: a check makes and renames no file.
    for name, path, ratio in (
        ("in one file", data.manifests, 2),
        ("in a file each", data.manifest_folder, None),
    ):
        yield Work(
            f"--in-place, 10,000 manifests {name}",
            5,
            lambda _, path=path: f"safelabel --check -f {path(plane.folder, 10_000)}",
            lambda v, path=path: f"safelabel --in-place -f {path(plane.folder, 10_000)} a={v} --overwrite",
            ratio,
            against="--check",
        )
    yield tenfold("--check on files", 3, check_folder)
    yield tenfold("--in-place on files", 3, in_place)


def overlays(plane: ControlPlane) -> Iterator[Work]:
    def edit(words: str) -> str:
        return f"safelabel --in-place -Rf {data.kustomizations(plane.folder, 300)} {words}"

    def build_twice(_: str) -> str:
        folders = sorted(Path(data.kustomizations(plane.folder, 300)).glob("*/*"))
        return "\n".join(f"kustomize {folder}" for folder in folders * 2)

    yield Work(
        "Adding a key, in 300 kustomizations",
        7,
        lambda v: edit(f"{v}=a --no-impact"),
        lambda v: edit(f"{v}=a"),
        1.3,
        against="--no-impact",
    )
    rename = "--rename tier=layer --dry-run"
    yield Work(
        "Renaming a key, in 300 kustomizations",
        1,
        build_twice,
        lambda _: edit(rename),
        1.3,
        against="600 builds",
    )


def diffs(plane: ControlPlane) -> Iterator[Work]:
    def on_cluster(count: int) -> str:
        return f"-n {data.applied(plane, count)} -f {data.upgraded(plane.folder, count)}"

    def with_base(count: int, _: str) -> str:
        return (
            f"safelabel --diff -f {data.upgraded(plane.folder, count)} --base"
            f" {data.manifests(plane.folder, count)}"
        )

    yield Work(
        "--diff, 200 objects on a cluster",
        3,
        lambda _: f"diff {on_cluster(200)}",
        lambda _: f"safelabel --diff {on_cluster(200)}",
        1,
    )
    yield Work(
        "--diff on a cluster, 2,000",
        3,
        lambda _: f"safelabel --diff {on_cluster(200)}",
        lambda _: f"safelabel --diff {on_cluster(2000)}",
        12,
        against="200",
    )
    yield Work(
        "--diff --base, 10,000 manifests",
        7,
        lambda _: f"safelabel --check -f {data.upgraded(plane.folder, 10_000)}",
        lambda v: with_base(10_000, v),
        2.5,
        against="--check",
    )
    yield tenfold("--diff --base", 3, with_base)


def pull_requests(plane: ControlPlane) -> Iterator[Work]:
    def diff(repository: Path) -> str:
        return f"safelabel --diff -Rf {repository} --base HEAD --fail-on not-checked"

    def growth(layout: str) -> Work:
        return Work(
            f"A pull request, {layout}, 1,500",
            3,
            lambda _: diff(diffing.applications(plane.folder, layout, 150)),
            lambda _: diff(diffing.applications(plane.folder, layout, 1500)),
            12,
            against="150",
        )

    def renders_and_start_up(_: str) -> str:
        pod = tools.ROOT / "examples/pod.yaml"
        start_up = f"safelabel --diff -f {pod} --base {pod}"
        return "\n".join([*diffing.renders(diffing.chart(plane.folder)), start_up])

    yield from map(growth, diffing.LAYOUTS)
    yield Work(
        "A pull request, one chart",
        7,
        renders_and_start_up,
        lambda _: diff(diffing.chart(plane.folder)),
        1.5,
        against="6 renders",
    )


CLUSTERS = (
    *(starting, add_ons, labeling, recreates, services, namespaces, nodes),
    *(files, overlays, diffs, pull_requests),
)
