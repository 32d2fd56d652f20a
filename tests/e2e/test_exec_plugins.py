"""Exec credential plugins."""

import datetime
import json

import pytest

from tests.support.identity import prepare, same_user_as_kubectl, witnessed
from tests.support.relay import status
from tests.support.terminal import on_terminal

V1 = "client.authentication.k8s.io/v1"


def install(kube, *statuses, before="", server=None, **settings):
    """A plugin that gives each status in turn, and then the last one again. It logs each run."""
    for n, content in enumerate(statuses, 1):
        reply = {"apiVersion": settings.get("apiVersion", V1), "kind": "ExecCredential", "status": content}
        kube.write(f"reply{n}", reply)
        kube.write("last", reply)
    script = f"""#!/bin/sh
        echo "$KUBERNETES_EXEC_INFO" >> runs
        {before}
        cat reply$(grep -c . runs) 2>/dev/null || cat last
    """
    kube.write("plugin", script).chmod(0o755)
    plugin = {"apiVersion": V1, "command": "./plugin", "interactiveMode": "IfAvailable"} | settings
    kube.connect(server, {"exec": plugin})


def runs(kube):
    return [json.loads(line) for line in (kube.folder / "runs").read_text().splitlines() if line]


def token(kube, user, seconds=None):
    now = datetime.datetime.now(datetime.timezone.utc)
    expiry = (
        {"expirationTimestamp": (now + datetime.timedelta(seconds=seconds)).isoformat()} if seconds else {}
    )
    return {"token": kube.plane.tokens[user], **expiry}


def test_it_gets_what_kubectl_gives_it(kube):
    check = '[ "$1 $MINE" = "a b c" ] || exit 1'
    settings = {"args": ["a b"], "env": [{"name": "MINE", "value": "c"}], "provideClusterInfo": True}
    install(kube, token(kube, "bob"), before=check, apiVersion=f"{V1}beta1", **settings)
    assert same_user_as_kubectl(kube)[0] == "bob"
    theirs, ours = runs(kube)
    assert theirs["spec"]["cluster"].pop("config") is None
    assert ours == theirs


def test_a_short_lived_token_is_fetched_once_for_all_threads(kube):
    kube.configmaps(40)
    install(kube, token(kube, "admin", seconds=120))
    assert (kube.report("cm --all a=1").results, len(runs(kube))) == (["added"] * 40, 1)


def test_an_expired_token_is_fetched_again(kube):
    prepare(kube)
    install(kube, token(kube, "alice", seconds=-1), token(kube, "bob"))
    assert (witnessed(kube.run("cm c witness=1"))[0], len(runs(kube))) == ("bob", 2)


def test_a_401_in_the_middle_of_the_writes_refreshes_once(kube, relay):
    kube.configmaps(40)
    kube.allow("alice", ["list", "patch"])
    install(kube, token(kube, "alice"), token(kube, "admin"), server=relay.url)

    def revoke_alice(request):
        revoked = (
            len(relay.seen("write")) > 5 and kube.plane.tokens["alice"] in request.headers["Authorization"]
        )
        return status(401) if revoked else relay.forward(request)

    relay.rule = revoke_alice
    assert (kube.report("cm --all a=1").results, len(runs(kube))) == (["added"] * 40, 2)


def test_a_certificate_and_a_token_are_both_used(kube):
    pair = kube.plane.authority.issue("alice")
    pems = {"clientCertificateData": pair.certificate.read_text(), "clientKeyData": pair.key.read_text()}
    install(kube, pems | token(kube, "bob"))
    assert same_user_as_kubectl(kube)[0] == "alice"


def test_a_token_flag_means_that_it_is_not_run(kube):
    install(kube, token(kube, "alice"))
    assert same_user_as_kubectl(kube, f"--token {kube.plane.tokens['bob']}")[0] == "bob"
    assert not (kube.folder / "runs").exists()


@pytest.mark.parametrize(
    ("settings", "shown"),
    [
        ({"before": "echo 'session expired' >&2; exit 7"}, "session expired\n"),
        ({"command": "no-such-plugin", "installHint": "Get it\nfrom IT"}, "Get it from IT"),
        ({"before": "echo s3cret"}, "no usable"),
        ({"interactiveMode": "Always"}, "needs a terminal"),
    ],
)
def test_a_failure_is_an_error_and_nothing_is_sent(kube, relay, settings, shown):
    install(kube, {"token": "s3cret"}, server=relay.url, **settings)
    done = kube.report("cm c a=1")
    assert (done.code, done.findings, relay.requests) == (3, [("error", "login-failed")], [])
    assert shown in done.err
    assert "s3cret" not in done.text


def test_it_cannot_eat_the_manifest_on_stdin(kube):
    path = kube.configmap("c")
    install(kube, token(kube, "admin"), before="cat > /dev/null")
    done = kube.run("-f - a=1", stdin="{apiVersion: v1, kind: ConfigMap, metadata: {name: c}}")
    assert (done.code, kube.labels(path), runs(kube)[0]["spec"]) == (0, {"a": "1"}, {"interactive": False})


@pytest.mark.parametrize(("mode", "code"), [("IfAvailable", 0), ("Never", 3)])
def test_on_a_terminal_it_can_prompt_if_its_mode_allows(kube, mode, code):
    kube.configmap("c")
    ask = 'printf "Code: " >&2; read code; [ "$code" = 42 ] || exit 1'
    install(kube, token(kube, "admin"), before=ask, interactiveMode=mode)
    assert on_terminal(kube, "cm c a=1", "Code: ", "42\n").code == code
