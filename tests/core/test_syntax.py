"""Which keys, values and names are valid, what is said of the others, and what is suggested instead."""

import pytest

from kubectl_safelabel.core.labels import syntax
from kubectl_safelabel.core.labels.syntax import DNS_LABEL, DNS_SUBDOMAIN, WORD

SERVICE_NAME = DNS_LABEL._replace(lettered=True)


@pytest.mark.parametrize(
    ("text", "rule", "error"),
    [
        ("a" * 63, WORD, None),
        ("a" * 64, WORD, "is 64 characters long, but the limit is 63"),
        ("", WORD, "is empty"),
        ("1a", DNS_LABEL, None),
        ("a1", SERVICE_NAME, None),
        ("1a", SERVICE_NAME, 'has "1" at position 1, but must start with a letter'),
        ("-a", WORD, 'has "-" at position 1, but must start with a letter or digit'),
        ("ab_", WORD, 'has "_" at position 3, but must end with a letter or digit'),
        ("aB", DNS_LABEL, 'has "B" at position 2, but may hold only lowercase letters, digits and "-"'),
        ("a..b", WORD, None),
        ("a..b", DNS_SUBDOMAIN, 'has "." at position 3, but a dot needs a letter or digit on each side'),
    ],
)
def test_each_rule_of_the_syntax(text, rule, error):
    assert syntax.syntax_error(text, rule) == error


@pytest.mark.parametrize(
    ("key", "start"),
    [
        ("-a", 'key "-a" has "-" at position 1,'),
        ("A.io/b", 'the prefix of key "A.io/b" has "A" at position 1,'),
        ("a.io/-b", 'the name after the prefix in key "a.io/-b" has "-" at position 6,'),
        ("a.io/b/c", 'the name after the prefix in key "a.io/b/c" has "/" at position 7,'),
    ],
)
def test_a_position_counts_from_the_start_of_the_whole_key(key, start):
    assert syntax.key_problem(key).startswith(start)


def test_a_value_may_be_empty_and_is_quoted_when_invalid():
    assert syntax.value_problem("") is None
    assert syntax.value_problem("a-").startswith('value "a-" has "-" at position 2,')


@pytest.mark.parametrize(
    ("text", "rule", "nearest"),
    [
        ("Café au  lait", WORD, "Cafe-au-lait"),
        ("1.2+3", WORD, "1.2_3"),
        ("_.-X-._", WORD, "X"),
        ("a" * 62 + "-b", WORD, "a" * 62),
        ("???", WORD, None),
        ("-A-..-b+c.", DNS_SUBDOMAIN, "a.b-c"),
        ("1-Web", DNS_LABEL, "1-web"),
        ("1-Web", SERVICE_NAME, "web"),
    ],
)
def test_a_suggestion_keeps_as_much_as_is_valid(text, rule, nearest):
    assert syntax.nearest_valid(text, rule) == nearest


@pytest.mark.parametrize(
    ("key", "nearest"),
    [
        ("/My Key/", "My-Key"),
        ("X.IO/My Key X", "x.io/My-Key-X"),
        ("/a.io/b/c", "a.io/b-c"),
        ("??/name", "name"),
        ("a.io/??", None),
    ],
)
def test_the_two_parts_of_a_key_are_corrected_by_their_own_rules(key, nearest):
    assert syntax.nearest_valid_key(key) == nearest


@pytest.mark.parametrize(
    ("value", "belongs"),
    [("me@a.io", True), ("https://a.io", True), ("a" * 64, True), ("a" * 63, False), ("a:b/c", False)],
)
def test_what_no_label_can_hold_belongs_in_an_annotation(value, belongs):
    assert syntax.belongs_in_annotation(value) == belongs
