"""`--diff` in the layouts that real repositories have, where it is easy to pass or fail the wrong change."""

import pytest

from scripts import tools
from tests.support.manifests import as_yaml, configmap, manifest, service, workload
from tests.support.pull_requests import (
    APP,
    Repository,
    application,
    chart,
    failures,
    flux_kustomization,
    statuses,
)

FRONT = APP | {"tier": "front"}
BAD_LABEL = as_yaml(configmap(team="no good!"))


@pytest.fixture
def repository(shell):
    repository = Repository(shell)
    repository.commit({"README.md": "Manifests\n"})
    return repository


def notes(done):
    return "\n".join(f"{found['message']}; {found['suggestion']}" for found in done.report["findings"])


class TestWhatGitDoesNotTrack:
    def test_an_ignored_file_is_no_part_of_a_change(self, repository):
        repository.commit({".gitignore": "out\n*.local.yaml\n", "web.yaml": application()})
        broken = {"out/k/kustomization.yaml": "resources: [missing.yaml]\n"}
        repository.change(broken | {"out/c.yaml": BAD_LABEL, "c.local.yaml": BAD_LABEL})
        done = repository.diff()
        assert (done.code, done.findings) == (0, [])

    @pytest.mark.parametrize("name", ["out", "out/c.yaml", "'out/*.yaml'"])
    def test_unless_it_is_named(self, repository, name):
        repository.commit({".gitignore": "out\n", "out/c.yaml": BAD_LABEL})
        assert repository.report(f"--diff -f {name} --base HEAD").code == 1

    def test_a_submodule_is_in_the_base_too(self, repository):
        repository.change({"sub/c.yaml": BAD_LABEL, "sub/web.yaml": application()})
        repository.sh("cd sub; git init -q; git add .; git commit -qm first")
        repository.commit({"k/kustomization.yaml": "resources: [../sub/web.yaml]\n"})
        assert repository.diff().findings == []
        repository.replace("k/kustomization.yaml", "\n", "\ncommonLabels: {team: pay}\n")
        assert ("immutable-selector", "k/kustomization.yaml") in failures(repository.diff())
        repository.sh("git checkout k; cd sub; git commit -q --allow-empty -m second")
        done = repository.diff()
        assert (done.code, statuses(done)) == (0, {"sub": "not-checked"})


class TestChartsThatShareDependencies:
    @pytest.fixture
    def users(self, repository):
        """Two charts take their selector from one library."""
        needs = "dependencies: [{name: lib, version: '>=1.0.0', repository: 'file://../lib'}]\n"
        for name in "ab":
            files = chart(name, name)
            files[f"{name}/Chart.yaml"] += needs
            repository.change(files)
            repository.replace(f"{name}/templates/web.yaml", ".Values.tier", 'include "tier" .')
        repository.commit(
            {
                "lib/Chart.yaml": "apiVersion: v2\nname: lib\nversion: 1.0.0\ntype: library\n",
                "lib/templates/_tier.tpl": '{{ define "tier" }}front{{ end }}',
                ".gitignore": "*.tgz\nChart.lock\n",
            }
        )
        return repository

    @pytest.mark.parametrize("prepare", ["true", "helm dependency build a"])
    def test_a_library_is_judged_in_each_chart_that_uses_it(self, users, prepare):
        users.replace("lib/templates/_tier.tpl", "front", "back")
        users.replace("lib/Chart.yaml", "1.0.0", "1.1.0")
        users.sh(prepare)
        done = users.diff()
        assert failures(done) == [("immutable-selector", f"{name}/templates/web.yaml") for name in "ab"]
        assert statuses(done)["lib/templates/_tier.tpl"] == "judged"

    def test_a_committed_archive_of_another_version_stays_in_use(self, users):
        users.sh("helm dependency build a; git add -f a/charts; git commit -qm vendor")
        users.replace("lib/templates/_tier.tpl", "front", "back")
        users.replace("lib/Chart.yaml", "1.0.0", "1.1.0")
        assert failures(users.diff()) == [("immutable-selector", "b/templates/web.yaml")]

    @pytest.mark.parametrize("folder", ["../../lib", "../a", "."])
    def test_a_dependency_outside_the_repository_or_in_a_circle_is_missing(self, users, folder):
        users.sh("cp -r lib ..")
        users.replace("a/Chart.yaml", "../lib", folder)
        done = users.diff()
        assert (done.code, statuses(done)) == (0, {"a/Chart.yaml": "not-checked"})

    def test_the_base_uses_an_archive_that_was_fetched_for_the_change(self, users):
        users.replace("a/Chart.yaml", "file://../lib", "https://charts.invalid")
        users.commit()
        users.sh("helm package lib -d a/charts")
        users.replace("a/templates/web.yaml", "app: a", "app: c")
        assert failures(users.diff()) == [("immutable-selector", "a/templates/web.yaml")]


@pytest.mark.parametrize(("tier", "code"), [("front", 0), ("back", 1)])
def test_a_moved_chart_is_compared_with_itself(repository, tier, code):
    repository.commit(chart("old"))
    repository.sh("git mv old new")
    repository.write("new/values.yaml", f"tier: {tier}\n")
    done = repository.diff()
    assert (done.code, set(statuses(done).values())) == (code, {"judged"})


@pytest.mark.parametrize(("tier", "code"), [("back", 0), ("no good", 1)])
def test_new_test_values_are_blamed_only_for_their_own_faults(repository, tier, code):
    repository.commit(chart() | {"chart/templates/c.yaml": BAD_LABEL})
    repository.write("chart/ci/other-values.yaml", f"tier: {tier}\n")
    assert repository.diff().code == code


def test_a_chart_may_ask_for_another_kubernetes_than_helm_assumes(repository):
    repository.commit(chart())
    repository.replace("chart/Chart.yaml", "name:", "kubeVersion: '>=1.99.0'\nname:")
    done = repository.diff()
    assert (done.code, "--kube-version" in notes(done)) == (0, True)


@pytest.mark.parametrize(
    ("path", "text", "status"),
    [
        ("templates/c.yaml", "# {{ .Values.rbac.policy }}", "not-checked"),
        ("templates/c.yaml", '# {{ required "Set it" .Values.host }}', "not-checked"),
        ("templates/c.yaml", "# {{ .Values.token | b64enc }}", "not-checked"),
        ("values.schema.json", '{"required": ["host"]}', "not-checked"),
        ("templates/c.yaml", "{{ if }}", "judged"),
    ],
)
def test_a_new_chart_may_need_more_values_than_its_own(repository, path, text, status):
    repository.change(chart() | {f"chart/{path}": text})
    done = repository.diff()
    assert (done.code, statuses(done)[f"chart/{path}"]) == (int(status == "judged"), status)


@pytest.mark.parametrize("helm", [tools.helm_and_sops, tools.helm_3])
@pytest.mark.parametrize("file", ["chart/values.yaml", "chart/ci/big-values.yaml"])
def test_a_malformed_values_file_is_named(repository, file, helm):
    repository.env["PATH"] = f"{helm()}:{repository.env['PATH']}"
    repository.commit(chart() | {"chart/ci/big-values.yaml": "tier: front\n"})
    repository.write(file, "image:\n\ttag: v1\n")
    done = repository.diff()
    assert (set(failures(done)), "a values file is" in notes(done)) == ({("render-failed", file)}, True)


def test_a_missing_file_is_not_taken_for_another_of_its_name(repository):
    repository.change(
        {
            "base/kustomization.yaml": "resources: [web.yaml]\n",
            "prod/kustomization.yaml": "resources: [web.yaml, ../base]\n",
            "prod/web.yaml": application(),
        }
    )
    assert failures(repository.diff()) == [("kubectl-failed", "base/kustomization.yaml")]


def test_a_missing_file_is_reported_in_the_kustomization_that_names_it(repository):
    repository.commit({"web.yaml": application(), "k/kustomization.yaml": "resources: [../web.yaml]\n"})
    repository.sh("git rm -q web.yaml")
    done = repository.diff()
    assert (failures(done), "is missing" in notes(done)) == (
        [("kubectl-failed", "k/kustomization.yaml")],
        True,
    )


@pytest.mark.parametrize(
    ("files", "entry"),
    [
        ({".gitignore": "*.env\n"}, "secretGenerator: [{name: s, envs: [s.env]}]"),
        (chart("k"), "resources: [all.yaml]"),
    ],
    ids=["ignored", "post-rendered"],
)
def test_a_build_may_read_a_file_that_is_made_at_deployment(repository, files, entry):
    repository.commit(files)
    repository.write("k/kustomization.yaml", entry)
    done = repository.diff()
    assert (done.code, statuses(done)) == (0, {"k/kustomization.yaml": "not-checked"})


class TestTheNoteSaysWhy:
    def test_for_the_values_of_a_helm_generator_and_its_advice_works(self, repository):
        generator = "helmCharts: [{name: web, valuesFile: values.yaml}]\n"
        repository.commit(
            chart("k/charts/web") | {"k/kustomization.yaml": generator, "k/values.yaml": "a: b\n"}
        )
        repository.write("k/values.yaml", "tier: back\n")
        said = notes(repository.diff())
        assert "runs Helm" in said and "--enable-helm" in said
        repository.env["PATH"] = f"{tools.helm_3()}:{repository.env['PATH']}"
        done = repository.report("--diff --base HEAD --render 'kubectl kustomize --enable-helm k'")
        assert done.findings == [("disruptive", "immutable-selector")]

    def test_for_a_component_that_nothing_uses(self, repository):
        component = "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nresources: [web.yaml]\n"
        repository.commit({"c/kustomization.yaml": component, "c/web.yaml": application()})
        repository.write("c/web.yaml", application("back"))
        assert "component that no overlay" in notes(repository.diff())


class TestWhatWasBrokenAlready:
    BROKEN = (
        ("kustomization.yaml", "resources: [missing.yaml]\n"),
        ("web.yaml", "apiVersion: v1\nkind: [\n"),
    )

    @pytest.mark.parametrize(("name", "text"), BROKEN)
    def test_may_be_moved_but_not_copied(self, repository, name, text):
        repository.commit({f"old/{name}": text})
        repository.write(f"new/{name}", text)
        assert repository.diff().code == 1
        repository.sh("git rm -qr old")
        done = repository.diff()
        assert (done.code, set(statuses(done).values())) == (0, {"not-checked"})

    def test_may_become_the_base_of_a_new_overlay(self, repository):
        repository.commit({"base/kustomization.yaml": "resources: [missing.yaml]\n"})
        repository.write("prod/kustomization.yaml", "resources: [../base]\n")
        done = repository.diff()
        assert (done.code, statuses(done)) == (0, {"prod/kustomization.yaml": "not-checked"})

    @pytest.mark.parametrize("selector", [None, {"matchLabels": {"app": "wbe"}}], ids=["missing", "mistyped"])
    def test_may_be_a_selector_that_the_server_refuses(self, repository, selector):
        refused = workload(APP)
        refused["spec"]["selector"] = selector
        repository.commit({"web.yaml": as_yaml(refused), "api.yaml": as_yaml(workload(FRONT, name="api"))})
        repository.write("web.yaml", as_yaml(workload(APP)))
        done = repository.diff()
        assert (done.code, statuses(done)) == (0, {"web.yaml": "not-checked"})
        repository.replace("api.yaml", "front", "back")
        assert failures(repository.diff()) == [("immutable-selector", "api.yaml")]

    def test_excuses_no_other_fault(self, repository):
        repository.commit({"old/kustomization.yaml": "resources: [missing.yaml]\n"})
        repository.sh("git mv old new")
        repository.write("new/kustomization.yaml", "resourses: []\n")
        assert repository.diff().code == 1


@pytest.mark.parametrize("folder", ["apps", "apps/web/pods"])
class TestFluxKustomizations:
    def test_force_deletes_the_workload(self, repository, folder):
        repository.commit(
            {"flux.yaml": flux_kustomization(force=True), f"{folder}/web.yaml": as_yaml(workload(FRONT))}
        )
        repository.replace(f"{folder}/web.yaml", "front", "back")
        done = repository.diff()
        assert (done.code, "deletes the workload" in notes(done)) == (1, True)

    @pytest.mark.parametrize(("required", "code"), [("team", 0), ("team=pay", 0), ("team=ops", 1)])
    def test_common_metadata_supplies_a_label(self, repository, folder, required, code):
        owner = flux_kustomization(commonMetadata={"labels": {"team": "pay"}})
        repository.commit({"flux.yaml": owner, f"{folder}/c.yaml": as_yaml(configmap(team="ops"))})
        repository.write(f"{folder}/c.yaml", as_yaml(configmap(), configmap("new")))
        done = repository.diff(f"--require {required}")
        assert (done.code, done.rows) == (code, [])

    @pytest.mark.parametrize(("namespace", "code"), [("shop", 1), ("other", 0)])
    def test_a_service_sees_only_the_pods_in_its_target_namespace(self, repository, folder, namespace, code):
        repository.commit(
            {
                "flux/apps.yaml": flux_kustomization(targetNamespace="shop"),
                "flux/edge.yaml": flux_kustomization("edge", "./edge", targetNamespace=namespace),
                f"{folder}/web.yaml": as_yaml(workload(FRONT, APP)),
                "edge/web.yaml": as_yaml(service(FRONT)),
            }
        )
        repository.replace(f"{folder}/web.yaml", "front", "back")
        assert repository.diff().code == code

    @pytest.mark.parametrize("owned", ["./apps", "./edge"])
    def test_a_target_namespace_on_one_side_hides_no_fault(self, repository, folder, owned):
        pods, edge = workload(FRONT, APP), service(FRONT)
        repository.commit(
            {
                "flux.yaml": flux_kustomization(path=owned, targetNamespace="shop"),
                f"{folder}/web.yaml": as_yaml(pods),
                "edge/web.yaml": as_yaml(edge),
            }
        )
        repository.replace(f"{folder}/web.yaml", "front", "back")
        assert repository.diff().code == 1


@pytest.mark.parametrize("others", ["", f"---\n{as_yaml(configmap())}"])
def test_a_document_that_loses_its_type_is_not_passed_as_deleted(repository, others):
    repository.commit({"web.yaml": as_yaml(workload(FRONT)) + others})
    repository.replace("web.yaml", "apiVersion: apps", "apiversion: apps")
    assert statuses(repository.diff()) == {"web.yaml": "not-checked"}


@pytest.mark.parametrize(("old", "new"), [("front", "${TIER}"), ("${TIER}", "front"), ("${A}", "${B}")])
def test_a_variable_may_stand_for_the_value_that_it_replaces(repository, old, new):
    repository.commit({"web.yaml": as_yaml(workload({"tier": old}), service({"tier": old}))})
    repository.replace("web.yaml", old, new)
    done = repository.diff()
    assert (done.code, statuses(done)) == (0, {"web.yaml": "not-checked"})


def test_a_variable_that_stays_hides_no_fault(repository):
    repository.commit({"web.yaml": as_yaml(workload({"app": "${APP}", "tier": "front"}))})
    repository.replace("web.yaml", "front", "back")
    assert failures(repository.diff()) == [("immutable-selector", "web.yaml")]


def test_documentation_that_a_chart_reads_by_a_computed_name_is_judged(repository):
    repository.change(chart() | {"chart/values.yaml": "file: tier.md\n", "chart/tier.md": "front"})
    repository.replace("chart/templates/web.yaml", ".Values.tier", ".Files.Get .Values.file")
    repository.commit()
    repository.write("chart/README.md", "Words\n")
    assert statuses(repository.diff()) == {"chart/README.md": "irrelevant"}
    repository.write("chart/tier.md", "back")
    assert failures(repository.diff()) == [("immutable-selector", "chart/templates/web.yaml")]


@pytest.mark.parametrize(
    ("text", "code", "status"), [("Thank you.", 0, "irrelevant"), ("{{ .Values.a.b }}", 1, "judged")]
)
def test_the_notes_of_a_chart_can_break_its_render(repository, text, code, status):
    repository.commit(chart() | {"chart/templates/NOTES.txt": "Installed."})
    repository.write("chart/templates/NOTES.txt", text)
    done = repository.diff()
    assert (done.code, statuses(done)) == (code, {"chart/templates/NOTES.txt": status})


def test_a_new_version_does_not_make_the_rest_of_a_change_judged(repository):
    labeled = as_yaml(configmap(**{"helm.sh/chart": "web-{{ .Chart.Version }}"}))
    disabled = "{{ if .Values.metrics }}\n---\n" + as_yaml(service(FRONT)) + "{{ end }}\n"
    repository.commit(chart() | {"chart/templates/more.yaml": labeled + disabled})
    repository.replace("chart/Chart.yaml", "1.0.0", "1.0.1")
    repository.replace("chart/templates/more.yaml", "front", "back")
    assert statuses(repository.diff()) == {
        "chart/Chart.yaml": "judged",
        "chart/templates/more.yaml": "not-checked",
    }


@pytest.mark.parametrize(("seconds", "code"), [(600, 0), (604800, 1), (None, 1)])
def test_a_job_that_has_deleted_itself_can_change(repository, seconds, code):
    spec = {"ttlSecondsAfterFinished": seconds, "template": workload(FRONT)["spec"]["template"]}
    repository.commit({"job.yaml": as_yaml(manifest("batch/v1", "Job", "migrate", spec=spec))})
    repository.replace("job.yaml", "front", "back")
    assert repository.diff().code == code


def test_a_chart_above_the_repository_is_no_parent(repository, shell):
    shell.write("Chart.yaml", "apiVersion: v2\nname: outer\nversion: 1.0.0\n")
    repository.commit(chart())
    repository.write("chart/values.yaml", "tier: back\n")
    assert failures(repository.diff()) == [("immutable-selector", "chart/templates/web.yaml")]


def test_a_finding_names_only_the_build_that_has_its_object(repository):
    repository.commit(
        {f"{name}/kustomization.yaml": "resources: [web.yaml]\n" for name in ("pods", "edge")}
        | {"pods/web.yaml": as_yaml(workload(FRONT)), "edge/web.yaml": as_yaml(service(FRONT))}
    )
    for name in ("pods", "edge"):
        repository.replace(f"{name}/web.yaml", "front", "back")
    found = {finding["code"]: finding["message"] for finding in repository.diff().report["findings"]}
    assert found["immutable-selector"].endswith("in the build of pods")
    assert found["rollout-gap"].endswith("in the build of edge")


class TestAlternativesInOneFolder:
    @pytest.fixture
    def alternatives(self, repository):
        repository.commit({f"web/{name}.yaml": application() for name in ("prod", "staging")})
        return repository

    @pytest.mark.parametrize("file", ["web/prod.yaml", "web/staging.yaml"])
    def test_the_good_copy_hides_no_fault(self, alternatives, file):
        alternatives.write(file, application("back"))
        assert failures(alternatives.diff()) == [("service-endpoints", file)]

    def test_a_new_one_is_no_change_to_the_others(self, alternatives):
        alternatives.write("web/dev.yaml", as_yaml(workload(FRONT), service(FRONT)))
        done = alternatives.diff()
        assert (done.code, done.rows, statuses(done)) == (0, [], {"web/dev.yaml": "judged"})

    def test_one_may_be_deleted(self, alternatives):
        alternatives.sh("git rm -q web/staging.yaml")
        done = alternatives.diff()
        assert (done.code, statuses(done)) == (0, {"web/staging.yaml": "judged"})

    def test_one_that_differs_may_be_deleted(self, alternatives):
        alternatives.commit({"web/staging.yaml": as_yaml(workload(FRONT), service(FRONT))})
        alternatives.sh("git rm -q web/staging.yaml")
        done = alternatives.diff()
        assert (done.code, done.rows) == (0, [])

    def test_a_service_beside_them_sees_the_pods_of_each(self, repository):
        pods = {f"web/{name}.yaml": as_yaml(workload(FRONT, APP)) for name in ("prod", "staging")}
        repository.commit(pods | {"web/service.yaml": as_yaml(service(FRONT))})
        repository.replace("web/staging.yaml", "front", "back")
        assert failures(repository.diff()) == [("service-endpoints", "web/staging.yaml")]


class TestALabelThatOtherFoldersHaveToo:
    @pytest.fixture
    def folders(self, repository):
        for name in ("web", "shop"):
            pods = as_yaml(workload({"app": name, "tier": "front"}, {"app": name}, name))
            repository.change({f"{name}/a.yaml": pods, f"{name}/kustomization.yaml": "resources: [a.yaml]\n"})
        return repository

    def test_builds_none_of_them_if_nothing_selects_by_it(self, folders):
        folders.commit()
        folders.replace("web/a.yaml", "front", "back")
        done = folders.run("--diff -Rf . --base HEAD")
        assert (done.code, "Compared 1 object," in done.err) == (0, True)

    @pytest.mark.parametrize(
        ("body", "settings"),
        [
            ("metadata: {name: edge}\nspec: {selector: {tier: front}}", ""),
            ("metadata: {name: edge, labels: &front {tier: front}}\nspec: {selector: *front}", ""),
            ("metadata: {name: edge}\nspec: {}", "commonLabels: {tier: front}"),
            (
                "metadata: {name: edge, labels: {tier: front}}\nspec: {selector: {a: b}}",
                "replacements: [{source: {kind: Service, fieldPath: metadata.labels},"
                " targets: [{select: {kind: Service}, fieldPaths: [spec.selector]}]}]",
            ),
        ],
        ids=["written", "alias", "commonLabels", "replacement"],
    )
    def test_a_service_sees_them_all_however_it_gets_its_selector(self, folders, body, settings):
        folders.write("edge/a.yaml", f"apiVersion: v1\nkind: Service\n{body}\n")
        folders.commit({"edge/kustomization.yaml": f"resources: [a.yaml]\n{settings}\n"})
        folders.replace("web/a.yaml", "front", "back")
        assert "2 ready pods -> 1" in notes(folders.diff())
