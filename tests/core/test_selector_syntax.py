"""Reading selectors from `-l` and from manifests, and the cases at the edges of matching."""

import pytest

from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.core.selection.selectors import Requirement, Selector, label_selector, parse_selector


@pytest.mark.parametrize(
    ("text", "requirements"),
    [
        ("k == v , ! gone", [("k", "In", ("v",)), ("gone", "DoesNotExist", ())]),
        ("k=", [("k", "In", ("",))]),
        ("k notin ( a, b ),here", [("k", "NotIn", ("a", "b")), ("here", "Exists", ())]),
        ("k>0,k<10", [("k", "Gt", ("0",)), ("k", "Lt", ("10",))]),
    ],
)
def test_parsing(text, requirements):
    assert parse_selector(text).requirements == requirements


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("k=v,", "a requirement is empty"),
        ("k in a", '"k in a" is not a requirement'),
        ("-k=v", 'key "-k" has "-" at position 1, but must start with a letter or digit'),
        ("k in (a,b-)", 'value "b-" has "-" at position 2, but must end with a letter or digit'),
        ("k>one", '">" and "<" compare with a whole number'),
        ("k<1.5", '">" and "<" compare with a whole number'),
    ],
)
def test_a_bad_selector_is_refused_with_its_fault(text, problem):
    with pytest.raises(ReportedError) as raised:
        parse_selector(text)
    finding = raised.value.finding
    assert (finding.code, finding.message) == ("bad-selector", f'selector "{text}": {problem}')
    assert "k=v, k!=v" in finding.suggestion


@pytest.mark.parametrize(
    ("operator", "values", "text"),
    [
        ("In", ("a",), "k=a"),
        ("Like", ("a*",), "k=a*"),
        ("NotIn", ("a",), "k!=a"),
        ("In", ("a", "b"), "k in (a,b)"),
        ("NotIn", ("a", "b"), "k notin (a,b)"),
        ("Exists", (), "k"),
        ("DoesNotExist", (), "!k"),
        ("Gt", ("1",), "k>1"),
        ("Lt", ("1",), "k<1"),
        ("Gte", ("1",), "k>=1"),
        ("Lte", ("1",), "k<=1"),
    ],
)
def test_a_requirement_is_shown_as_it_would_be_typed(operator, values, text):
    assert str(Requirement("k", operator, values)) == text


@pytest.mark.parametrize(
    ("operator", "values", "label", "matches"),
    [
        ("Gte", ("2",), "2", True),
        ("Lte", ("2",), "+002", True),
        ("Gt", ("0",), str(2**63 - 1), True),
        ("Gt", ("0",), str(2**63), False),
        ("Lt", ("0",), str(-(2**63)), True),
        ("Lt", ("0",), str(-(2**63) - 1), False),
        ("Gt", ("0",), "1.5", False),
        ("Gt", ("none",), "1", False),
        ("Gt", ("0", "1"), "2", False),
        ("Gt", (), "2", False),
        ("Above", ("0",), "2", False),
    ],
)
def test_a_comparison_needs_one_bound_and_two_64_bit_integers(operator, values, label, matches):
    assert Requirement("k", operator, values).matches({"k": label}) == matches


def test_all_three_parts_of_a_manifests_selector_count():
    selector = {
        "matchLabels": {"port": 80},
        "matchExpressions": [{"key": "a", "operator": "Exists"}, {"key": "b", "values": [1]}],
        "matchFields": [{"key": "metadata.name", "operator": "NotIn", "values": ["n"]}],
    }
    assert label_selector(selector).requirements == [
        ("port", "In", ("80",)),
        ("a", "Exists", ()),
        ("b", "In", ("1",)),
        ("metadata.name", "NotIn", ("n",)),
    ]


@pytest.mark.parametrize(
    ("requirement", "labels", "as_written", "with_wildcards"),
    [
        (Requirement("k", "In", ("x", "a*")), {"k": "abc"}, False, True),
        (Requirement("k", "In", ("a?",)), {"k": "ab"}, False, True),
        (Requirement("k", "In", ("a?",)), {"k": "Ab"}, False, False),
        (Requirement("a.io/*", "In", ("v",)), {"a.io/k": "v"}, False, True),
        (Requirement("a.io/*", "In", ("v",)), {"b.io/k": "v"}, False, False),
        (Requirement("k", "In", ("[ab]",)), {"k": "a"}, False, False),
        (Requirement("k", "NotIn", ("a*",)), {"k": "b"}, True, True),
    ],
)
def test_wildcards_count_only_where_they_are_asked_for(requirement, labels, as_written, with_wildcards):
    selector = Selector(((requirement,),))
    assert (selector.matches(labels), selector.with_wildcards().matches(labels)) == (
        as_written,
        with_wildcards,
    )


@pytest.mark.parametrize(("key", "is_read"), [("k", True), ("a.io/k", True), ("b.io/k", False)])
def test_a_selector_reads_the_keys_that_its_wildcard_covers(key, is_read):
    selector = Selector(((Requirement("k", "Exists"),), (Requirement("a.io/*", "Like", ("v",)),)))
    assert selector.reads({key}) == is_read
