"""`--diff` as a required check: a pass means that the change was looked at, and a failure is its fault."""

import json
import os
import random

import pytest

from scripts import tools
from tests.support.kube import execute
from tests.support.manifests import as_yaml, configmap, manifest, service, workload
from tests.support.pull_requests import (
    APP,
    Repository,
    application,
    argo_application,
    chart,
    failures,
    flux_kustomization,
    helm_release,
    jsonnet,
    statuses,
)
from tests.support.relay import Reply, serving
from tests.support.terminal import on_terminal

SECRET = "hunter2marked"
FORMATS = ("-v 9", "-o report", "-o github", "-o sarif")
ONE_FILE = "resources: [web.yaml]\n"


@pytest.fixture
def repository(shell):
    repository = Repository(shell)
    repository.commit({"README.md": "Manifests\n"})
    return repository


def overlay(folder, text=None, settings=""):
    return {f"{folder}/web.yaml": text or application(), f"{folder}/kustomization.yaml": ONE_FILE + settings}


def annotated(body, annotations):
    return body | {"metadata": body["metadata"] | {"annotations": annotations}}


def advice(done):
    return "\n".join(f"{own['message']}; {own['suggestion']}" for own in done.report["findings"])


class TestNothingIsFetched:
    @pytest.fixture
    def listener(self):
        """Its URL, and the requests that it has had."""
        requests = []

        def answer(request):
            requests.append(request.path)
            return Reply(200, as_yaml(configmap()).encode())

        with serving(answer) as url:
            yield url, requests

    KUSTOMIZATIONS = (
        "resources: [URL/x.yaml]",
        "Bases: [URL/x.yaml]",
        "reſources: [URL/x.yaml]",  # noqa: RUF001 - Go folds this letter to "s".
        "resources: ['git::URL/org/repo.git//x?ref=main']",
        "COMPONENTS: [URL/org/repo//x]",
        "patches: [{Path: URL/x.yaml}]",
        "patches: [{<<: {path: URL/x.yaml}}]",
        "PatchesStrategicMerge: [URL/x.yaml]",
        "configMapGenerator: [{name: c, Files: [key=URL/x]}]",
        "secretGenerator: [{name: c, Envs: [URL/x]}]",
        "replacements: [{Path: URL/x.yaml}]",
        "OpenAPI: {Path: URL/x.json}",
        "Crds: [URL/x.json]",
        "transformers: ['{apiVersion: builtin, kind: PatchTransformer, metadata: {name: p}, Path: URL/x}']",
        "HelmCharts: [{name: web, repo: URL}]",
    )

    def test_however_a_kustomization_spells_it(self, repository, listener):
        url, requests = listener
        files = {
            f"k{n}/kustomization.yaml": text.replace("URL", url) for n, text in enumerate(self.KUSTOMIZATIONS)
        }
        repository.change(files)
        done = repository.diff()
        assert (requests, done.code, statuses(done)) == ([], 0, dict.fromkeys(files, "not-checked"))
        repository.run("--check -Rf .")
        assert requests == []

    def test_but_for_a_folder_that_the_user_names(self, repository, listener):
        url, requests = listener
        repository.change({"k/kustomization.yaml": f"Bases: [{url}/x.yaml]\n"})
        assert repository.report("--diff -k k --base HEAD").code == 0
        assert requests == ["/x.yaml"]

    @pytest.mark.parametrize("helm", [tools.helm_and_sops, tools.helm_3])
    def test_however_a_chart_asks_for_it(self, repository, listener, helm):
        url, requests = listener
        repository.commit(chart("needs", "a") | chart("schema", "b"))
        needs = f"version: 1.0.0\ndependencies: [{{name: db, version: 1.0.0, repository: '{url}'}}]"
        repository.replace("needs/Chart.yaml", "version: 1.0.0", needs)
        repository.write("schema/values.schema.json", {"$ref": f"{url}/schema.json"})
        repository.env["PATH"] = f"{helm()}:{repository.env['PATH']}"
        done = repository.diff()
        assert (requests, done.code, set(statuses(done).values())) == ([], 0, {"not-checked"})

    def test_no_command_that_a_file_names_is_run(self, repository):
        repository.write("k/plugin.sh", f"#!/bin/sh\ntouch {repository.folder}/ran\n").chmod(0o755)
        function = {"config.kubernetes.io/function": "exec: {path: ./plugin.sh}"}
        plugin = as_yaml(annotated(manifest("example.com/v1", "Plugin", "p"), function))
        repository.change({"k/plugin.yaml": plugin, "k/kustomization.yaml": "generators: [plugin.yaml]\n"})
        assert set(statuses(repository.diff()).values()) == {"not-checked"}
        assert not (repository.folder / "ran").exists()

    def test_a_link_out_of_the_repository_is_not_followed(self, repository, shell):
        outside = {"web.yaml": as_yaml(configmap(leak=f"{SECRET}!")), "values.yaml": f"tier: {SECRET}\n"}
        for name, text in (outside | {"kustomization.yaml": ONE_FILE}).items():
            shell.write(f"outside/{name}", text)
        plain = {"plain/web.yaml": as_yaml(configmap())}
        repository.commit(plain | overlay("k", application(name="k")) | chart("a", "a") | chart("b", "b"))
        links = {
            "plain/web.yaml": "web.yaml",
            "k/web.yaml": "web.yaml",
            "a/values.yaml": "values.yaml",
            "b/templates/web.yaml": "web.yaml",
            "folder": "",
        }
        for link, target in links.items():
            (repository.folder / link).unlink(missing_ok=True)
            (repository.folder / link).symlink_to(shell.folder / "outside" / target)
        repository.write("above/kustomization.yaml", "resources: [../../outside/web.yaml]\n")
        done = repository.diff()
        assert SECRET not in done.text
        assert statuses(done) == dict.fromkeys([*links, "above/kustomization.yaml"], "not-checked")
        repository.commit()
        assert SECRET not in repository.diff("--base HEAD~").text
        repository.sh("git revert --no-edit HEAD")
        assert SECRET not in repository.diff("--base HEAD~").text


class TestNoSecretIsPrinted:
    BROKEN = {  # noqa: RUF012
        "literal/kustomization.yaml": f"secretGenerator: [{{name: s, literals: [{SECRET}]}}]\n",
        "syntax/kustomization.yaml": f"secretGenerator: [{{name: s, literals: [a: *{SECRET}]}}]\n",
        "env/kustomization.yaml": "secretGenerator: [{name: s, envs: [s.env]}]\n",
        "env/s.env": f"a={SECRET}".encode() + b"\xff\n",
        "patch/kustomization.yaml": f"patches: [{{patch: 'stringData: {{password: {SECRET}}}'}}]\n",
        "nameless/kustomization.yaml": "resources: [s.yaml]\n",
        "nameless/s.yaml": f"apiVersion: v1\nkind: Secret\nstringData: {{password: {SECRET}}}\n",
    }

    @pytest.mark.parametrize("output", FORMATS)
    def test_by_a_build_a_chart_or_a_parser_that_fails(self, repository, output):
        repository.commit(chart("fails", "a") | chart("values", "b") | chart("prints", "c"))
        secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData:\n  password: "
        repository.change(
            self.BROKEN
            | {
                "fails/values.yaml": f"tier: front\npassword: {SECRET}\n",
                "fails/templates/s.yaml": "{{ fail .Values.password }}",
                "values/values.yaml": f"password: !!int {SECRET}\n",
                "prints/templates/s.yaml": f"{secret}*{SECRET}\n",
                "alias.yaml": f"{secret}*{SECRET}\n",
                "tag.yaml": f"{secret}!{SECRET} x\n",
                "number.yaml": f"{secret}!!int {SECRET}\n",
                "quote.yaml": f'{secret}"{SECRET}\n',
            }
        )
        done = repository.run(f"--diff -Rf . --base HEAD {output}")
        assert (done.code, SECRET in done.text) == (1, False), done.text
        assert all(name in done.text for name in ("literal/", "patch/", "fails", "values", "quote.yaml"))

    @pytest.mark.parametrize("folder", ["literal", "syntax", "env", "patch", "nameless"])
    def test_by_check(self, repository, folder):
        repository.change(self.BROKEN)
        done = repository.report(f"--check -k {folder} -v 9")
        assert (done.code, SECRET in done.text) == (1, False), done.text

    @pytest.mark.parametrize("command", ["cat s >&2; false", "cat s; false", "cat s", "sed 's/^/a: */' s"])
    def test_by_a_render_command(self, repository, command):
        repository.write("s", f"{SECRET}\n")
        done = repository.report(["--diff", "--render", command, "--base", "HEAD", "-v", "9"])
        assert (done.code, SECRET in done.text) == (1, False), done.text


def generated(name, chance):
    """The files of one application, in a random style. Each "front" in them decides what is selected."""
    pods, pod_labels = {"app": name, "tier": "front"}, "/spec/template/metadata/labels"
    patch = f"- {{op: add, path: {pod_labels}/tier, value: front}}\n"
    patched = "resources: [../base]\npatches: [{path: patch.yaml, target: {kind: Deployment}}]\n"
    component = "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\ncommonLabels: {tier: front}\n"
    base = overlay("base", as_yaml(workload({"app": name}, name=name)))
    styles = [
        {"web.yaml": as_yaml(workload(pods, name=name))},
        {"web.json": json.dumps(workload(pods, name=name))},
        {"list.yml": as_yaml({"apiVersion": "v1", "kind": "List", "items": [workload(pods, name=name)]})},
        {".hidden/web.yaml": as_yaml(workload(pods, name=name))},
        {"web.yaml.j2": as_yaml(workload(pods, name="{{ name }}"))},
        {"web.txt": as_yaml(workload(pods, name=name)), "kustomization.yaml": "resources: [web.txt]\n"},
        base | {"prod/Kustomization": "resources: [../base]\ncommonLabels: {tier: front}\n"},
        base
        | {"part/kustomization.yaml": component}
        | {"prod/kustomization.yml": "resources: [../base]\ncomponents: [../part]\n"},
        overlay("base", application(name=name).replace("front", "'fr\\x6fnt'".replace("'", '"')))
        | {"prod/kustomization.yaml": patched, "prod/patch.yaml": patch},
        chart("chart", name),
        chart("chart", name) | {"chart/values.yaml": "tier: a\n", "chart/ci/b-values.yaml": "tier: front\n"},
        chart("chart", name) | {"chart/values.yaml": "tier: a\n", "chart/values-prod.yaml": "tier: front\n"},
        chart("chart", name) | {"chart/values.yaml": "tier: a\n", "envs/prod.yaml": "tier: front\n"},
        chart("chart/charts/inner", name)
        | {"chart/Chart.yaml": "apiVersion: v2\nname: outer\nversion: 1.0.0"},
        {"release.yaml": helm_release(name)},
        overlay("flux", helm_release(name)),
        {"argo.yaml": argo_application(name)},
        {"flux.yaml": flux_kustomization(name)},
        {"main.jsonnet": jsonnet(name)},
        {"main.tf": 'resource "kubernetes_service" "web" { spec { selector = { tier = "front" } } }\n'},
    ]
    return {f"{name}/{path}": text for path, text in chance.choice(styles).items()}


@pytest.mark.parametrize("seed", range(int(os.environ.get("FAULT_SEEDS", 12))))
def test_a_selector_fault_in_a_random_file_never_passes(repository, seed):
    chance = random.Random(seed)
    files = {path: text for n in range(4) for path, text in generated(f"app{n}", chance).items()}
    repository.commit(files)
    path = chance.choice([path for path, text in files.items() if "front" in text])
    repository.replace(path, "front", "back")
    repository.write("README.md", "Other words\n")
    done = repository.diff("--fail-on not-checked")
    assert (done.code, statuses(done).keys()) == (1, {path, "README.md"}), done.text
    assert statuses(done)[path] != "irrelevant"
    assert {code for code, _ in failures(done)} <= {"immutable-selector", "service-endpoints", "fail-on"}


class TestAPassMeansLookedAt:
    def test_what_describes_more_objects_is_not_checked(self, repository):
        files = {
            "release.yaml": helm_release(),
            "argo.yaml": argo_application(),
            "flux.yaml": flux_kustomization(),
            "main.jsonnet": jsonnet(),
            "unheard.of": "front",
        }
        repository.commit(files | {"web.yaml": application()})
        for name in files:
            repository.replace(name, "front", "back")
        repository.change({"web.yaml": application(replicas=3), "README.md": "", "logo.png": b"\x89PNG"})
        done = repository.diff()
        others = {"web.yaml": "judged", "README.md": "irrelevant", "logo.png": "irrelevant"}
        assert (done.code, statuses(done)) == (0, dict.fromkeys(files, "not-checked") | others)
        printed = repository.run("--diff -Rf . --base HEAD --fail-on not-checked")
        assert printed.code == 1
        assert all(word in printed.text for word in (*files, "--render"))

    def test_a_chart_is_rendered_and_the_finding_is_in_its_template(self, repository):
        repository.commit(chart())
        repository.write("chart/values.yaml", "tier: back\n")
        done = repository.diff()
        assert (done.code, failures(done)) == (1, [("immutable-selector", "chart/templates/web.yaml")])
        assert statuses(done) == {"chart/values.yaml": "judged"}

    def test_a_good_copy_hides_no_fault(self, repository):
        repository.commit({f"{name}/web.yaml": application() for name in ("prod", "staging")})
        repository.write("prod/web.yaml", application("back"))
        assert failures(repository.diff()) == [("service-endpoints", "prod/web.yaml")]

    def test_a_service_sees_the_pods_of_a_sibling(self, repository):
        pods = as_yaml(workload(APP | {"tier": "front"}, APP))
        repository.commit(overlay("pods", pods) | overlay("edge", as_yaml(service({"tier": "front"}))))
        repository.replace("pods/web.yaml", "front", "back")
        assert failures(repository.diff()) == [("service-endpoints", "pods/web.yaml")]

    def test_files_are_found_as_kustomize_finds_them(self, repository):
        generator = "configMapGenerator: [{name: units, files: [unit=worker@.service]}]\n"
        files = {
            "k/web.yaml": application(),
            "k/worker@.service": "",
            "k/Kustomization": ONE_FILE + generator,
        }
        repository.commit(files)
        repository.write("k/Kustomization", f"{ONE_FILE}{generator}commonLabels: {{team: pay}}\n")
        assert ("immutable-selector", "k/Kustomization") in failures(repository.diff())

    def test_a_build_may_read_above_its_folder_as_under_flux(self, repository):
        repository.commit({"web.yaml": application(), "k/kustomization.yaml": "resources: [../web.yaml]\n"})
        repository.write("web.yaml", application("back"))
        assert failures(repository.diff()) == [("service-endpoints", "web.yaml")]

    def test_a_change_that_breaks_a_build_fails(self, repository):
        repository.commit(overlay("k"))
        (repository.folder / "k/web.yaml").unlink()
        assert repository.diff().code == 1


class TestAFailureIsTheFaultOfTheChange:
    def test_main_has_moved_on(self, repository):
        repository.commit({"web.yaml": as_yaml(workload(APP))})
        repository.sh("git branch topic")
        repository.commit({"web.yaml": as_yaml(workload({"app": "shop"}))})
        repository.sh("git checkout -q topic")
        repository.commit({"c.yaml": as_yaml(configmap())})
        assert repository.diff("--base main").code == 1
        for base in ("main...", "main...HEAD"):
            done = repository.diff(f"--base {base}")
            assert (done.code, statuses(done)) == (0, {"c.yaml": "judged"})

    @pytest.mark.parametrize(
        ("files", "path", "fault"),
        [
            (overlay("k"), "k/kustomization.yaml", "resources: [missing.yaml]\n"),
            (chart(), "chart/templates/web.yaml", "{{ if }}\n"),
            ({"web.yaml": application()}, "web.yaml", "apiVersion: v1\nkind: Service\nmetadata: [\n"),
        ],
        ids=["kustomization", "chart", "file"],
    )
    def test_it_was_broken_already_or_is_repaired(self, repository, files, path, fault):
        repository.commit(files | {path: fault})
        repository.write(path, f"# Still broken\n{fault}")
        done = repository.diff()
        assert (done.code, statuses(done)) == (0, {path: "not-checked"})
        repository.change(files)
        assert repository.diff().code == 0

    def test_a_moved_overlay_keeps_its_old_faults(self, repository):
        repository.commit(overlay("old") | overlay("other", application(name="db")))
        repository.sh("git mv old new")
        done = repository.diff("--require team")
        assert (done.code, done.findings) == (0, [])

    def test_what_a_sparse_checkout_lacks_is_unchanged(self, repository):
        pods, edge = as_yaml(workload(APP)), as_yaml(service(APP))
        repository.commit({"pods/web.yaml": pods, "edge/web.yaml": edge})
        repository.sh("git sparse-checkout set edge")
        repository.write("edge/web.yaml", f"# A comment\n{edge}")
        done = repository.diff()
        assert (done.code, done.report["diff"]["deleted"]) == (0, 0)
        assert statuses(done) == {"edge/web.yaml": "judged"}

    def test_a_routine_release_of_a_workload_that_is_recreated(self, repository):
        version = {
            "helm.sh/chart": "web-{{ .Chart.Version }}",
            "app.kubernetes.io/version": "{{ .Chart.Version }}",
        }
        pods = workload(APP | version, APP, labels=version, strategy={"type": "Recreate"})
        others = [service(APP, f"web-{n}", version) for n in range(5)]
        repository.commit(chart() | {"chart/templates/web.yaml": as_yaml(pods, *others)})
        repository.replace("chart/Chart.yaml", "1.0.0", "1.0.1")
        done = repository.diff()
        assert (done.code, len(done.rows)) == (0, 14)
        assert on_terminal(repository, "--diff -Rf . --base HEAD").out.count("helm.sh/chart") <= 1

    @pytest.mark.parametrize(
        ("annotations", "said"),
        [
            ({"kustomize.toolkit.fluxcd.io/ssa": "IfNotPresent"}, None),
            ({"argocd.argoproj.io/hook": "Skip"}, None),
            ({"kustomize.toolkit.fluxcd.io/force": "enabled"}, "delete"),
        ],
    )
    def test_the_deployer_does_not_apply_it_as_usual(self, repository, annotations, said):
        repository.commit({"web.yaml": as_yaml(annotated(workload({"tier": "front"}), annotations))})
        repository.replace("web.yaml", "front", "back")
        done = repository.diff()
        assert "refuse" not in advice(done)
        assert said in advice(done) if said else done.code == 0

    def test_helm_always_says_that_it_manages_an_object(self, repository):
        managed = as_yaml(configmap(**{"app.kubernetes.io/managed-by": "Helm"}))
        repository.commit(chart() | {"chart/templates/c.yaml": managed})
        repository.write("chart/templates/c.yaml", as_yaml(configmap()))
        assert repository.diff().rows == []


class TestWaivers:
    def test_a_flag_allows_one_object(self, repository):
        repository.commit({f"{name}.yaml": as_yaml(workload({name: "front"}, name=name)) for name in "ab"})
        for name in "ab":
            repository.replace(f"{name}.yaml", "front", "back")
        done = repository.diff("--allow immutable-selector:deployment/a")
        assert (done.code, failures(done)) == (1, [("immutable-selector", "b.yaml")])

    def test_an_annotation_lasts_for_one_change(self, repository):
        repository.commit({"web.yaml": as_yaml(workload({"tier": "front"}))})
        waived = annotated(workload({"tier": "back"}), {"safelabel/allow": "immutable-selector"})
        repository.write("web.yaml", as_yaml(waived))
        assert repository.diff().code == 0
        repository.commit()
        repository.replace("web.yaml", "back", "edge")
        assert repository.diff().code == 1

    def test_an_unknown_code_is_named(self, repository):
        done = repository.run("--diff -Rf . --base HEAD --allow imutable-selector:deployment/web")
        assert (done.code, "imutable-selector" in done.err, "immutable-selector" in done.err) == (
            2,
            True,
            True,
        )
        repository.write("c.yaml", as_yaml(annotated(configmap(), {"safelabel/allow": "imutable-selector"})))
        assert "imutable-selector" in advice(repository.diff())


class TestWhatIsSaid:
    def test_n_names_the_namespace_of_manifests_that_have_none(self, repository):
        edge = service({"tier": "front"})
        edge["metadata"]["namespace"] = "shop"
        repository.commit(
            {"web.yaml": as_yaml(workload(APP | {"tier": "front"}, APP)), "s.yaml": as_yaml(edge)}
        )
        repository.replace("web.yaml", "front", "back")
        assert [repository.diff(f"-n {name}").code for name in ("shop", "other")] == [1, 0]

    def test_sarif_places_what_comes_through_a_pipe(self, repository):
        repository.commit(chart("charts/web"))
        repository.sh("helm template charts/web > ../old.yaml")
        repository.write("charts/web/values.yaml", "tier: back\n")
        for strip, file in (("cat", "templates/web.yaml"), ("grep -v '^#'", "values.yaml")):
            diff = "kubectl-safelabel --diff -f - --base ../old.yaml -o sarif || true"
            (result,) = json.loads(repository.sh(f"helm template charts/web | {strip} | {diff}"))["runs"][0][
                "results"
            ]
            assert (
                result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == f"charts/web/{file}"
            )

    def test_a_new_key_is_shipped_to_the_pods_first(self, repository):
        repository.commit({"web.yaml": as_yaml(workload(APP), service(APP))})
        repository.write("web.yaml", application())
        done = repository.diff()
        assert done.findings == [("disruptive", "rollout-gap")]
        assert ("--migrate" in advice(done), "first" in done.report["findings"][0]["suggestion"]) == (
            False,
            True,
        )


class TestBadInput:
    def test_a_shallow_clone_has_no_merge_base(self, repository):
        repository.sh("git branch topic; git commit -q --allow-empty -m on; git checkout -q topic")
        repository.commit({"web.yaml": application()})
        repository.sh("git clone -q --depth 1 --no-single-branch file://$PWD ../clone")
        repository.folder = repository.folder.with_name("clone")
        done = repository.diff("--base origin/main...")
        assert (done.code, done.findings) == (1, [("error", "bad-base")])
        assert "shallow" in advice(done) and "fetch-depth: 0" in advice(done)

    def test_helm_is_missing(self, repository, shell):
        repository.change(chart())
        (tools_folder := shell.folder / "bin").mkdir()
        for program in ("git", "kubectl-safelabel"):
            (tools_folder / program).symlink_to(repository.sh(f"command -v {program}"))
        repository.env["PATH"] = str(tools_folder)
        done = repository.diff()
        assert (done.code, set(statuses(done).values())) == (0, {"not-checked"})
        assert "helm" in advice(done) and "PATH" in advice(done)

    def test_a_chart_stops_rendering(self, repository):
        repository.commit(chart())
        repository.write("chart/templates/web.yaml", "a: b\nc: {{ .Values.no.such }}\n")
        done = repository.diff()
        assert (done.code, [file for _, file in failures(done)]) == (1, ["chart/templates/web.yaml"])
        assert "helm template" in advice(done)

    @pytest.mark.parametrize(
        ("command", "cause"),
        [
            ("true", "nothing"),
            ("echo 'a: ['", "YAML"),
            ("echo Done.", "manifest"),
            ("exit 7", "7"),
            ("yes", "MiB"),
        ],
    )
    def test_a_render_command_gives_no_manifests(self, repository, command, cause):
        repository.commit({"render.sh": "cat web.yaml", "web.yaml": application()})
        repository.write("render.sh", command)
        done = repository.report("--diff --render 'sh render.sh' --base HEAD")
        assert (done.code, cause in advice(done), "render.sh" in done.text) == (1, True, True), advice(done)

    def test_an_empty_file_is_not_a_deletion_of_everything(self, repository):
        repository.change({"old.yaml": application(), "new.yaml": ""})
        done = repository.report("--diff -f new.yaml --base old.yaml")
        assert (done.code, done.findings) == (1, [("error", "no-match")])

    def test_nested_aliases_are_refused_before_kustomize_reads_them(self, repository):
        # Small enough to do no harm if kustomize does read it.
        levels = "".join(f"  a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]\n" for n in range(1, 7))
        repository.change(overlay("k", f"{as_yaml(configmap())}data:\n  a0: &a0 x\n{levels}"))
        assert failures(repository.diff()) == [("too-large", "k/web.yaml")]


def test_the_work_tree_and_the_index_are_left_alone(repository):
    repository.commit(chart(name="c") | overlay("k") | {"plain.yaml": as_yaml(configmap())})
    repository.change({"chart/values.yaml": "tier: back\n", "k/web.yaml": application("back")})
    repository.sh("git add chart; touch -d tomorrow plain.yaml; echo > untracked.yaml")
    listing = ["find", ".", "-printf", "%p %y %s %T@\n", "-type", "f", "-exec", "cksum", "{}", "+"]

    def state():
        return execute(listing, repository.env, cwd=repository.folder).out

    before = state()
    assert repository.diff("--base main...").code == 1
    assert repository.report("--diff --render 'helm template chart' --base main...").code == 1
    assert state() == before
