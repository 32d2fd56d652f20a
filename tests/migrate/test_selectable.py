"""The selectors in force during a migration, what each could match, and which writes change a match."""

import pytest

from kubectl_safelabel.core.labels.key_moves import parse_migration
from kubectl_safelabel.core.objects import OWN_LABELS, Ref, replaced
from kubectl_safelabel.core.selection.label_diffs import LabelDiff
from kubectl_safelabel.core.selection.object_cache import ListRequest, ObjectCache
from kubectl_safelabel.core.selection.selections import selections
from kubectl_safelabel.migrate.plan.condition import ChangedMatch, Writes, changed_matches
from kubectl_safelabel.migrate.plan.holders import Holders
from kubectl_safelabel.migrate.plan.pod_sources import PodSources
from kubectl_safelabel.migrate.plan.scope import MigrationScope
from kubectl_safelabel.migrate.plan.selectable import Selectable, is_meant_for, selected_as
from tests.support.bodies import body, configmap, machine_set, node, ready_pod, service, workload
from tests.support.workloads import match

OLD, NEW = {"team": "pay"}, {"owner": "pay"}
TEMPLATE = "spec.template.metadata.labels"
SERVICE, WEB, POD = service("s", OLD), workload("web", OLD), ready_pod("p", OLD)
SHOP = MigrationScope("shop")


def cache_of(*bodies):
    cache = ObjectCache()
    cache.fill_with(bodies)
    return cache


def selectable_in(cache, scope=SHOP):
    move = parse_migration("team=owner")
    sources = PodSources(move, cache)
    return Selectable(move, scope, Holders(move, scope, sources, cache), sources, cache)


def selectable(*bodies, scope=SHOP):
    return selectable_in(cache_of(*bodies), scope)


def selector_of(item):
    return selections(item)[0]


def names(found):
    return sorted(each.ref.name for each in found)


def groups(found):
    return sorted(names(equal) for equal in found.selectors)


def elsewhere(item):
    return replaced(item, "metadata.namespace", "other")


def relabeled(item, labels, field=OWN_LABELS):
    return LabelDiff.unchanged(item, field)._replace(after=labels)


def policy(name, labels, peer="podSelector"):
    spec = {"ingress": [{"from": [{peer: match(**labels)}]}]}
    return body("NetworkPolicy.networking.k8s.io", name, spec=spec)


def peer_of(item):
    return next(found for found in selections(item) if found.selector.keys)


def webhook(name, resource):
    hook = {"objectSelector": match(**OLD), "rules": [{"apiGroups": [""], "resources": [resource]}]}
    return body("ValidatingWebhookConfiguration.admissionregistration.k8s.io", name, webhooks=[hook])


def of_unknown_kind(name="r"):
    return body("Runner.example.com", name, spec={"thingSelector": match(**OLD)})


def test_only_selectors_that_read_either_key_are_in_force():
    ended = replaced(ready_pod("ended", {}, nodeSelector=OLD), "status.phase", "Failed")
    found = selectable(SERVICE, service("new", NEW), service("other", {"id": "x"}), ended)
    assert groups(found) == [["new"], ["s"]]


@pytest.mark.parametrize(
    ("first", "second", "are_equal"),
    [
        (policy("a", OLD), policy("b", OLD), True),
        (policy("a", OLD), policy("b", {"team": "else"}), False),
        (policy("a", OLD), elsewhere(policy("b", OLD)), False),
        (policy("a", OLD, "namespaceSelector"), elsewhere(policy("b", OLD, "namespaceSelector")), True),
        (ready_pod("a", {}, nodeSelector=OLD), elsewhere(ready_pod("b", {}, nodeSelector=OLD)), True),
        (workload("a", OLD), workload("b", OLD), False),
        (webhook("a", "pods"), webhook("b", "secrets"), False),
        (of_unknown_kind("a"), of_unknown_kind("b"), False),
    ],
)
def test_selectors_are_grouped_only_if_they_are_sure_to_match_the_same(first, second, are_equal):
    found = selectable(first, second, scope=MigrationScope(None))
    assert groups(found) == ([["a", "b"]] if are_equal else [["a"], ["b"]])


@pytest.mark.parametrize(
    ("target", "is_seen_from_afar"),
    [
        (POD, True),
        (WEB, True),
        (node("n", OLD), True),
        (body("Namespace", "shop", OLD), True),
        (body("PersistentVolume", "v", OLD), True),
        (configmap("c", **OLD), False),
    ],
)
def test_pods_of_other_namespaces_count_only_for_what_they_can_select(target, is_seen_from_afar):
    pods = ready_pod("near", {}, nodeSelector=OLD), elsewhere(ready_pod("far", {}, nodeSelector=OLD))
    others = elsewhere(workload("set", OLD, type_="ReplicaSet.apps")), elsewhere(SERVICE)
    found = selectable(target, *pods, *others, scope=MigrationScope("shop", frozenset([Ref.of(target)])))
    in_force = {name for group in groups(found) for name in group} - {"web"}
    assert in_force == {"near", "s"} | ({"far", "set"} if is_seen_from_afar else set())


def test_a_custom_selector_is_known_by_the_type_that_its_name_refers_to():
    ((found,),) = selectable(of_unknown_kind(), body("Thing.example.com", "t")).selectors
    assert found.selector_field.selects == "Thing.example.com"


def test_a_type_that_can_hold_no_selector_is_not_read():
    cache = cache_of(SERVICE, body("Secret", "x"))
    cache.lists.clear()
    selectable_in(cache, MigrationScope("shop", frozenset()))
    assert cache.wanted == [ListRequest("Service")]


def test_the_own_namespace_is_read_if_the_others_may_not_be():
    cache = cache_of(SERVICE)
    cache.lists = {ListRequest.of("Service", "shop"): [SERVICE]}
    cache.unread[ListRequest("Service")] = "forbidden"
    assert groups(selectable_in(cache)) == [["s"]]


def test_the_selectors_of_a_stateful_sets_older_revision_are_in_force():
    db = workload("db", {"id": "db"}, type_="StatefulSet.apps", pod_spec={"nodeSelector": OLD})
    cache = cache_of(db | {"status": {"currentRevision": "db-1", "updateRevision": "db-2"}})
    assert groups(selectable_in(cache)) == [["db", "db-1"]]
    cache.lists = {ListRequest.of("StatefulSet.apps", "shop"): cache.all("StatefulSet.apps")}
    cache.unread[ListRequest("StatefulSet.apps")] = "forbidden"
    assert groups(selectable_in(cache)) == [["db", "db-1"]]


def test_a_selector_of_pods_could_match_the_pods_and_templates_of_its_namespace():
    ended = replaced(ready_pod("ended", OLD), "status.phase", "Failed")
    far = elsewhere(ready_pod("far", OLD)), elsewhere(workload("api", OLD))
    assert names(selectable(POD, WEB, ended, *far).near(selector_of(SERVICE))) == ["p", "web"]


def test_a_deployment_could_match_both_pods_and_replica_sets():
    found = selectable(POD, body("ReplicaSet.apps", "set", OLD)).near(selector_of(WEB))
    assert names(found) == ["p", "set"]


def test_the_labels_that_a_controller_adds_could_be_matched():
    named = OLD | {"job-name": "j"}
    cache, by_name = ObjectCache(), service("s", named)
    cache.fill_with_manifests([workload("j", OLD, type_="Job.batch"), by_name], {}, with_pods=False)
    assert named in [found.before for found in selectable_in(cache).near(selector_of(by_name))]


def test_a_namespace_has_the_label_with_its_name_even_in_a_file():
    selection = peer_of(policy("a", OLD, "namespaceSelector"))
    (found,) = selectable(body("Namespace", "shop", OLD)).near(selection)
    assert found.before == found.after == OLD | {"kubernetes.io/metadata.name": "shop"}


@pytest.mark.parametrize(
    ("holder", "needed"),
    [
        (SERVICE, ListRequest.of("Pod", "shop")),
        (ready_pod("p", {}, nodeSelector=OLD), ListRequest.of("Node", whole=False)),
    ],
)
def test_what_a_selector_could_match_is_unknown_if_its_list_was_refused(holder, needed):
    cache = cache_of(POD, node("n"))
    cache.lists.clear()
    found = selectable_in(cache, MigrationScope("shop", frozenset()))
    assert found.near(selector_of(holder)) == []
    assert needed in cache.wanted
    cache.unread[needed] = "forbidden"
    assert found.near(selector_of(holder)) is None


def test_a_selector_of_an_unknown_kind_could_match_anything_in_the_scope():
    bodies, selection = (configmap("c", **OLD), WEB), selector_of(of_unknown_kind())
    assert names(selectable(*bodies).near(selection)) == ["c", "web"]
    assert selectable(*bodies, scope=MigrationScope("other")).near(selection) is None


@pytest.mark.parametrize(
    ("holder", "scope", "is_confined"),
    [
        (SERVICE, SHOP, True),
        (SERVICE, MigrationScope(None), True),
        (SERVICE, MigrationScope("other"), False),
        (SERVICE, MigrationScope("shop", frozenset([Ref.of(POD)])), False),
        (ready_pod("p", {}, nodeSelector=OLD), SHOP, False),
        (ready_pod("p", {}, nodeSelector=OLD), MigrationScope(None), True),
    ],
)
def test_a_selector_is_confined_if_it_cannot_look_beyond_the_scope(holder, scope, is_confined):
    assert selectable(node("n"), scope=scope).is_confined(selector_of(holder)) == is_confined


@pytest.mark.parametrize(
    ("holder", "target", "selects"),
    [
        (SERVICE, LabelDiff.unchanged(POD), True),
        (SERVICE, LabelDiff.unchanged(elsewhere(POD)), False),
        (service("s", NEW), LabelDiff.unchanged(POD), False),
        (webhook("w", "pods"), LabelDiff.unchanged(WEB, TEMPLATE), True),
        (webhook("w", "pods"), LabelDiff.unchanged(WEB), False),
        (webhook("w", "secrets"), LabelDiff.unchanged(WEB, TEMPLATE), False),
        (webhook("w", "secrets"), LabelDiff.unchanged(body("Secret", "x")), True),
        # It may select another kind of its own add-on in any namespace.
        (of_unknown_kind(), LabelDiff.unchanged(elsewhere(body("Job.example.com", "j"))), True),
        (of_unknown_kind(), LabelDiff.unchanged(elsewhere(POD)), False),
    ],
)
def test_a_match_needs_the_labels_the_kind_and_the_namespace(holder, target, selects):
    assert selectable().selects(selector_of(holder), target, OLD) == selects


@pytest.mark.parametrize(
    ("covered", "selects"),
    [
        ({"kinds": ["Pod"]}, True),
        ({"kinds": ["Secret"]}, False),
        ({"kinds": ["Pod"], "namespaces": ["shop"]}, True),
        ({"kinds": ["Pod"], "namespaces": ["other"]}, False),
    ],
)
def test_a_policy_sees_a_template_as_a_pod_in_the_namespace_of_its_workload(covered, selects):
    rule = {"match": {"resources": {"selector": match(**OLD), **covered}}}
    holder = body("ClusterPolicy.kyverno.io", "p", spec={"rules": [rule]})
    assert selectable().selects(peer_of(holder), LabelDiff.unchanged(WEB, TEMPLATE), OLD) == selects


def reading_all_namespaces():
    peer = {"podSelector": match(**OLD), "namespaceSelector": {}}
    return body("NetworkPolicy.networking.k8s.io", "a", spec={"ingress": [{"from": [peer]}]})


@pytest.mark.parametrize(
    ("holder", "scope", "looks_beyond"),
    [
        (reading_all_namespaces(), SHOP, True),
        (reading_all_namespaces(), MigrationScope("other"), False),
        (reading_all_namespaces(), MigrationScope("shop", frozenset([Ref.of(POD)])), False),
        (policy("a", OLD), SHOP, False),
        (ready_pod("p", {}, nodeSelector=OLD), SHOP, False),
    ],
)
def test_which_selectors_of_the_namespace_look_at_pods_beyond_it(holder, scope, looks_beyond):
    assert selectable(node("n"), scope=scope).looks_beyond(peer_of(holder)) == looks_beyond


MACHINES = machine_set("m", OLD)


@pytest.mark.parametrize(
    ("holder", "item", "field", "is_meant"),
    [
        (SERVICE, POD, OWN_LABELS, True),
        (SERVICE, WEB, TEMPLATE, True),
        (SERVICE, WEB, OWN_LABELS, False),
        (WEB, body("ReplicaSet.apps", "set"), OWN_LABELS, True),
        (of_unknown_kind(), WEB, OWN_LABELS, True),
        (MACHINES, MACHINES, TEMPLATE, True),
        (MACHINES, MACHINES, OWN_LABELS, False),
        (MACHINES, machine_set("another", OLD), TEMPLATE, False),
        (ready_pod("p", {}, nodeSelector=OLD), WEB, TEMPLATE, False),
    ],
)
def test_which_labels_a_selector_is_meant_for(holder, item, field, is_meant):
    assert is_meant_for(selector_of(holder), LabelDiff.unchanged(item, field)) == is_meant


def test_the_labels_that_a_machine_set_hands_on_are_selected_as_a_nodes():
    assert selected_as(LabelDiff.unchanged(MACHINES, "spec.template.spec.metadata.labels")) == "Node"


def test_each_label_write_that_changes_a_match_is_found():
    lost, gained = relabeled(POD, {}), relabeled(ready_pod("q", {}), OLD)
    harmless = (
        relabeled(elsewhere(POD), {}),
        relabeled(configmap("c", **OLD), {}),
        relabeled(POD, OLD | {"a": ""}),
    )
    found = selectable(service("first", NEW), SERVICE)
    assert list(changed_matches(Writes(labels=[*harmless, lost, gained]), found)) == [
        ChangedMatch([selector_of(SERVICE)], lost, matched=True),
        ChangedMatch([selector_of(SERVICE)], gained, matched=False),
    ]


def test_a_selector_write_is_checked_on_what_it_matches_before_and_after():
    both, gained = ready_pod("both", OLD | NEW), ready_pod("q", NEW)
    before, after = selector_of(SERVICE), selector_of(service("s", NEW))
    assert list(changed_matches(Writes(selectors=[(before, after)]), selectable(POD, both, gained))) == [
        ChangedMatch([before], LabelDiff.unchanged(POD), matched=True),
        ChangedMatch([before], LabelDiff.unchanged(gained), matched=False),
    ]


def test_a_selector_write_is_unsafe_if_either_side_cannot_be_evaluated():
    known, unknown = selector_of(SERVICE), selector_of(webhook("w", "pods"))
    writes = Writes(selectors=[(known, unknown), (unknown, known)])
    assert list(changed_matches(writes, selectable(POD))) == [
        ChangedMatch([known], None),
        ChangedMatch([unknown], None),
    ]
