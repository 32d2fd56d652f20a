import pytest

from kubectl_safelabel.cli.parser import parse
from kubectl_safelabel.core.report.errors import UsageError


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("-ojson -ndefault", {"output": "json", "namespace": "default"}),
        ("-o=jsonpath={.a} -l=a=b", {"output": "jsonpath={.a}", "selector": "a=b"}),
        ("a --overwrite b --overwrite=false", {"overwrite": False, "words": ["a", "b"]}),
        ("--dry-run node", {"dry_run": "client", "words": ["node"]}),
        ("--dry_run=server", {"dry_run": "server"}),
        ("-Rf dir -f - -A=false", {"recursive": True, "filename": ["dir", "-"], "all_namespaces": False}),
        ("--token -x --v=6 -- -y=1", {"token": "-x", "v": 6, "words": ["-y=1"]}),
        ("--request-timeout 1m30s", {"request_timeout": 90}),
        ("--request-timeout=2", {"request_timeout": 2}),
    ],
)
def test_spellings(line, expected):
    flags = vars(parse(line.split()))
    assert {name: flags[name] for name in expected} == expected


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--over", "unknown flag --over; did you mean --overwrite?"),
        ("--tokn=s3cret", "unknown flag --tokn; did you mean --token?"),
        ("-x", "unknown flag -x"),
        ("-n", "--namespace needs a value: NAME"),
        ("--selector=--", '--selector needs a value, and "--" cannot be one'),
        ("--all=maybe", '--all: expected true or false, not "maybe"'),
        ("--dry-run=", '--dry-run: expected none or client or server, not ""'),
        ("--concurrency=0", '--concurrency: expected a number from 1 to 256, not "0"'),
        ("--request-timeout=-1", '--request-timeout: expected a duration such as 30s or 2m, not "-1"'),
        (
            "--resource-version=0",
            '--resource-version: expected the object\'s metadata.resourceVersion, not "0"',
        ),
    ],
)
def test_wrong_usage(line, message):
    with pytest.raises(UsageError) as error:
        parse(line.split())
    assert str(error.value) == message
