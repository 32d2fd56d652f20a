import random

import pytest

from kubectl_safelabel.core.labels.edits import Edit, merged, parse_edit
from tests.support import generate

ONLY = 'but may hold only letters, digits, "-", "_" and "."'


@pytest.mark.parametrize(
    ("word", "edit"),
    [
        ("a=b", Edit("a", "b")),
        ("a=", Edit("a", "")),
        ("a-", Edit("a", None)),
        ("a..b=1.10", Edit("a..b", "1.10")),
        ("1.2.3.4/x=Y_z", Edit("1.2.3.4/x", "Y_z")),
        (f"{'p' * 70}.io/x-", Edit(f"{'p' * 70}.io/x", None)),
    ],
)
def test_valid_edits(word, edit):
    assert parse_edit(word) == edit


@pytest.mark.parametrize(
    ("word", "reason", "suggestion"),
    [
        ("foo=bar/baz", f'value "bar/baz" has "/" at position 4, {ONLY}', "foo=bar-baz"),
        ("a=b=c", f'value "b=c" has "=" at position 2, {ONLY}', "a=b-c"),
        ("a==b", f'value "=b" has "=" at position 1, {ONLY}', "a=b"),
        ("a=b\n", f'value "b\\n" has a newline at position 2, {ONLY}', "a=b"),
        ("a=é", f'value "é" has latin small letter e with acute (U+00E9) at position 1, {ONLY}', "a=e"),
        ("a=٣", f'value "٣" has arabic-indic digit three (U+0663) at position 1, {ONLY}', None),
        ("a=_b", 'value "_b" has "_" at position 1, but must start with a letter or digit', "a=b"),
        ("a=b-", 'value "b-" has "-" at position 2, but must end with a letter or digit', "a=b"),
        ("=b", 'key "" is empty', None),
        ("/x=1", 'the prefix of key "/x" is empty', "x=1"),
        ("a/=1", 'the name after the prefix in key "a/" is empty', "a=1"),
        ("a/b/c=1", f'the name after the prefix in key "a/b/c" has "/" at position 4, {ONLY}', "a/b-c=1"),
        (
            "a..b/x=1",
            'the prefix of key "a..b/x" has "." at position 3, '
            "but a dot needs a letter or digit on each side",
            "a.b/x=1",
        ),
        ("a b-", f'key "a b" has a space at position 2, {ONLY}', "a-b-"),
        ("a:b", '"a:b" has ":" at position 2, where a label takes "="', "a=b"),
        ("a", '"a" has no "=": write KEY=VALUE, KEY= for an empty value, or KEY-', "a="),
        ("a=1,b=2", "labels are separated by spaces, not commas: write a=1 b=2", None),
        ("a=1,b=$(x)", "labels are separated by spaces, not commas: write a=1 'b=$(x)'", None),
    ],
)
def test_rejections(word, reason, suggestion):
    assert parse_edit(word).problem == (reason, suggestion)


def test_a_repeat_is_dropped_and_a_contradiction_is_one_problem():
    edits = merged(map(parse_edit, ["a=1", "b=1", "a=1", "b-", "b=3"]))
    assert edits[0] == Edit("a", "1")
    assert [edit.problem.reason for edit in edits[1:]] == [
        'key "b" is given twice, as "b=1" and "b-": keep one'
    ]


def test_every_suggestion_passes_and_every_reason_is_printable():
    rng = random.Random(1)
    forms = ("{}={}", "{}-", "{}:{}", "{}")
    words = [rng.choice(forms).format(generate.key(rng), generate.word(rng)) for _ in range(5000)]
    problems = [problem for word in words if (problem := parse_edit(word).problem)]
    suggestions = [problem.suggestion for problem in problems if problem.suggestion]
    assert len(suggestions) > 1000
    assert [word for word in suggestions if parse_edit(word).problem] == []
    assert all(problem.reason.isprintable() and "[a-z" not in problem.reason.lower() for problem in problems)
