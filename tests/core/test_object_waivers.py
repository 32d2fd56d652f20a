"""What `--allow CODE:TYPE/NAME` lets pass, and what it does not."""

import functools
import operator

import pytest

from kubectl_safelabel.core.objects import Ref
from kubectl_safelabel.core.report.findings import Entry, Severity, about
from kubectl_safelabel.core.report.gates import Gates

WEB, API, DB = (Ref("v1", "Service", "shop", name) for name in ("web", "api", "db"))
CODE = "service-endpoints"


def allowing(*refs, code=CODE):
    return Gates(waivers=tuple((code, functools.partial(operator.eq, ref)) for ref in refs))


def disruption_of(*refs):
    return about(list(map(Entry, refs)), "shop", Severity.DISRUPTIVE, CODE, "would select nothing")


def test_a_waiver_covers_only_the_object_that_it_names():
    assert allowing(WEB).lets_pass(disruption_of(WEB))
    assert not allowing(WEB).lets_pass(disruption_of(API))


def test_a_waiver_covers_only_the_code_that_it_names():
    assert not allowing(WEB, code="network-policy").lets_pass(disruption_of(WEB))


def test_a_waiver_does_not_cover_a_finding_about_no_object():
    assert not allowing(WEB).lets_pass(disruption_of())


@pytest.mark.parametrize(
    ("waived", "needs_confirming"), [([WEB], True), ([API], True), ([WEB, DB], True), ([API, WEB], False)]
)
def test_a_finding_about_several_objects_needs_a_waiver_for_each(waived, needs_confirming):
    assert allowing(*waived).needs_confirming(disruption_of(WEB, API)) == needs_confirming
