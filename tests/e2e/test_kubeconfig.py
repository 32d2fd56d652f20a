"""The same cluster and the same user as kubectl, however the configuration is laid out."""

import base64
import json
import os
import shutil
import signal
import threading

import pytest

from scripts.controlplane import free_port, id_token
from scripts.pki import SERVER_NAME, Authority
from tests.support.identity import encoded, prepare, same_user_as_kubectl, witnessed
from tests.support.kube import eventually, finish
from tests.support.proxy import proxy_to
from tests.support.relay import Reply, serving


def config(kube, user, current="main", **entries):
    """A whole kubeconfig for one user, with each of `entries` replacing a section."""
    cluster = {
        "server": kube.plane.url,
        "certificate-authority-data": encoded(kube.plane.authority.certificate),
    }
    return {
        "current-context": current,
        "clusters": [{"name": "local", "cluster": cluster}],
        "users": [{"name": user, "user": {"token": kube.plane.tokens[user]}}],
        "contexts": [{"name": current, "context": {"cluster": "local", "user": user}}],
    } | entries


def use(kube, *configs):
    paths = [kube.write(f"{n}/config", content) for n, content in enumerate(configs)]
    kube.env["KUBECONFIG"] = os.pathsep.join(map(str, paths))


@pytest.mark.parametrize(
    ("flags", "user"),
    [("", "alice"), ("--context other", "bob"), ("--user bob", "bob"), ("--kubeconfig 1/config", "bob")],
)
def test_the_first_current_context_wins_and_flags_go_on_top(kube, flags, user):
    use(kube, config(kube, "alice"), config(kube, "bob", "other"))
    assert same_user_as_kubectl(kube, flags)[0] == user


def test_the_first_definition_of_a_name_wins_whole(kube):
    later = config(kube, "bob", users=[{"name": "alice", "user": {"token": "x", "as": "bob"}}])
    use(kube, config(kube, "alice"), later)
    assert same_user_as_kubectl(kube)[0] == "alice"


def test_empty_and_missing_files_and_tab_indented_json(kube):
    use(kube, "", json.dumps(config(kube, "alice"), indent="\t"), 'current-context: ""\nusers: null\n')
    kube.env["KUBECONFIG"] = os.pathsep.join([os.devnull, "", "missing", kube.env["KUBECONFIG"]])
    assert same_user_as_kubectl(kube)[0] == "alice"


def test_an_empty_variable_means_the_home_folder(kube):
    kube.write(".kube/config", config(kube, "bob"))
    assert same_user_as_kubectl(kube, env={"KUBECONFIG": ""})[0] == "bob"


def test_paths_are_relative_to_their_own_file(kube):
    pair = kube.plane.authority.issue("bob", "ops")
    user = {"client-certificate": "me.crt", "client-key": "me.key"}
    cluster = {"server": kube.plane.url, "certificate-authority": "ca.crt"}
    first = config(kube, "bob", users=[], clusters=[{"name": "local", "cluster": cluster}])
    use(kube, first, {"users": [{"name": "bob", "user": user}]})
    copies = {
        "0/ca.crt": kube.plane.authority.certificate,
        "1/me.crt": pair.certificate,
        "1/me.key": pair.key,
    }
    for name, source in copies.items():
        shutil.copy(source, kube.folder / name)
    assert same_user_as_kubectl(kube)[:2] == ["bob", "ops,system:authenticated"]


def test_flags_alone_are_enough(kube):
    pair, ca = kube.plane.authority.issue("alice"), kube.plane.authority.certificate
    flags = f"-s {kube.plane.url} --certificate-authority {ca} --tls-server-name {SERVER_NAME}"
    flags += f" --client-certificate {pair.certificate} --client-key {pair.key}"
    assert same_user_as_kubectl(kube, flags, env={"KUBECONFIG": os.devnull})[0] == "alice"


@pytest.mark.parametrize(
    ("flags", "seen"),
    [
        ("", ["alice", "a,b,system:authenticated", "7", "because"]),
        (
            "--as bob --as-group c --as-group é --as-uid 8",
            ["bob", "c,é,system:authenticated", "8", "because"],
        ),
    ],
)
def test_impersonation(kube, flags, seen):
    extra = {"example.com/why": ["because"]}
    mask = {"as": "alice", "as-groups": ["a", "b"], "as-uid": "7", "as-user-extra": extra}
    kube.connect(user={"token": kube.plane.tokens["admin"], **mask})
    assert same_user_as_kubectl(kube, flags) == seen


def test_the_token_flag_beats_the_token(kube):
    assert same_user_as_kubectl(kube, f"--token {kube.plane.tokens['bob']}")[0] == "bob"


def test_a_token_file_may_end_in_a_newline_and_beats_the_token(kube):
    kube.write("token", kube.plane.tokens["bob"] + "\n")
    kube.connect(user={"token": kube.plane.tokens["alice"], "tokenFile": "token"})
    assert same_user_as_kubectl(kube)[0] == "bob"


def test_skipping_verification_is_silent(kube):
    kube.connect(**{"certificate-authority": str(Authority(kube.folder).certificate)})
    assert same_user_as_kubectl(kube, "--insecure-skip-tls-verify")[0] == "admin"


def test_proxy_url_gets_its_login_and_ignores_no_proxy(kube):
    with proxy_to(kube.plane.port) as (address, seen):
        kube.connect(**{"proxy-url": f"http://me:p%40ss@{address}"})
        done = kube.run("node/missing a=1", env={"NO_PROXY": "127.0.0.1"})
        assert "no such object" in done.out
        assert base64.b64encode(b"me:p@ss").decode() in seen[0]
        assert same_user_as_kubectl(kube)[0] == "admin"


def test_the_environments_proxy_is_for_other_hosts_only(kube):
    with proxy_to(kube.plane.port) as (address, seen):
        kube.env["HTTPS_PROXY"] = address
        assert (same_user_as_kubectl(kube)[0], seen) == ("admin", [])
        kube.connect(f"https://{SERVER_NAME}")  # Only the proxy ever sees this name.
        assert witnessed(kube.run("cm c witness=proxied --overwrite"))[0] == "admin"
        assert seen[0].startswith(f"CONNECT {SERVER_NAME}:443")


def test_an_expired_oidc_token_is_renewed_and_saved(kube):
    prepare(kube)
    grants = []

    def provider(request):
        if request.method == "POST":
            grants.append(request.body)
        tokens = {"access_token": "x", "id_token": kube.plane.tokens["bob"], "refresh_token": "second"}
        body = tokens if request.method == "POST" else {"token_endpoint": f"{url}/token"}
        return Reply(200, json.dumps(body).encode(), [("Content-Type", "application/json")])

    with serving(provider, kube.plane.serving) as url:
        settings = {
            "idp-issuer-url": url,
            "client-id": "c",
            "id-token": id_token(1),
            "refresh-token": "first",
        }
        kube.connect(user={"auth-provider": {"name": "oidc", "config": settings}})
        untrusted = kube.report("cm c witness=0")
        assert (untrusted.code, untrusted.findings, grants) == (3, [("error", "login-failed")], [])
        settings["idp-certificate-authority"] = str(kube.plane.authority.certificate)
        kube.connect(user={"auth-provider": {"name": "oidc", "config": settings}})
        assert [witnessed(kube.run(f"cm c witness={n} --overwrite"))[0] for n in range(2)] == ["bob", "bob"]
    assert len(grants) == 1
    assert "refresh-token: second" in (kube.folder / "kubeconfig").read_text()


def test_inside_a_pod_the_service_account_is_used(kube):
    path = prepare(kube)
    kube.write("account/token", kube.plane.tokens["alice"])
    kube.write("account/namespace", kube.namespace)
    shutil.copy(kube.plane.authority.certificate, kube.folder / "account/ca.crt")
    # A test may not write to /var/run, so the folder is moved as the interpreter starts.
    move = "import kubectl_safelabel.cluster.kubeconfig as k; k.SERVICE_ACCOUNT = k.Path('account')"
    kube.write("site/sitecustomize.py", move)
    pod = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(kube.plane.port)}
    done = kube.run("cm c witness=1", env={**pod, "KUBECONFIG": "", "PYTHONPATH": "site"})
    assert (witnessed(done)[0], kube.labels(path)) == ("alice", {"witness": "1"})


def test_with_no_configuration_no_address_is_tried(shell):
    done = shell.report("node/x a=1 -v 6")
    assert (done.code, done.findings, done.results) == (3, [("error", "no-config")], ["failed"])
    assert "GET" not in done.err


@pytest.mark.parametrize(
    ("settings", "flags", "code", "cause"),
    [
        ({"server": "https://127.0.0.1:{closed}"}, "", "unreachable", "Connection refused"),
        ({"proxy-url": "http://me:s3cret@127.0.0.1:{closed}"}, "", "unreachable", "the proxy"),
        ({"proxy-url": "socks5://me:s3cret@127.0.0.1:{closed}"}, "", "bad-config", "SOCKS"),
        ({"server": "https://me:s3cret@[oops"}, "", "bad-config", "not an http"),
        ({"certificate-authority": "ca.crt"}, "", "bad-certificate", "not trusted"),
        ({}, "--tls-server-name wrong.test", "bad-certificate", "wrong.test"),
        ({}, "--token s3cret", "login-failed", "log in again"),
        ({"user": {"token": "s3cret\nmore"}}, "", "login-failed", "one line"),
        ({"user": {}}, "", "login-failed", "no credentials"),
        ({"user": {"token": ["s3cret"]}}, "", "bad-config", "wrong type"),
        ({"user": {"auth-provider": {"name": "gcp"}}}, "", "bad-config", "not supported"),
        (
            {"user": {"client-certificate": "ca.crt", "client-key-data": "czNjcmV0"}},
            "",
            "bad-config",
            "PEM pair",
        ),
        ({}, "--context nope", "bad-config", 'choose from "throwaway"'),
        ({}, "--as-group g", "bad-config", "add --as"),
        ({}, "--as 'a\r\nX: y'", "bad-config", "control character"),
        ({}, "--kubeconfig broken", "bad-config", "broken:2"),
    ],
)
def test_each_cause_gets_one_line_and_no_credential(kube, settings, flags, code, cause):
    Authority(kube.folder)
    kube.write("broken", "users:\n- user: {token: s3cret: ]\n")
    kube.connect(**json.loads(json.dumps(settings).replace("{closed}", str(free_port()))))
    done = kube.report(f"node/x a=1 -v 9 {flags}")
    assert (done.code, done.findings) == (3, [("error", code)])
    assert cause in done.report["findings"][0]["message"] + done.report["findings"][0]["suggestion"]
    assert "s3cret" not in done.text


def test_the_log_has_each_request_and_no_credential(kube, relay):
    kube.configmap("c")
    done = kube.run("cm c a=1 -v 6 --concurrency=1")
    logged = [line.split()[:3] for line in done.err.splitlines() if line.endswith(" ms")]
    assert logged == [[request.method, request.path, "200"] for request in relay.requests] != []
    assert kube.plane.tokens["admin"] not in kube.run("cm c b=1 -v 10").text


def test_credentials_follow_no_redirect_and_never_go_in_the_clear(kube, relay):
    elsewhere = []
    with serving(lambda request: elsewhere.append(request) or Reply(404)) as url:
        relay.rule = lambda request: Reply(307, headers=[("Location", url + request.path)])
        assert (kube.run("cm c a=1").code, elsewhere) == (3, [])
        assert kube.run(f"cm c a=1 -s {url}").code == 3
    assert {request.headers.get("Authorization") for request in elsewhere} == {None}


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_an_inline_key_is_never_on_disk(kube, relay, number):
    pair = kube.plane.authority.issue("alice")
    user = {"client-certificate-data": encoded(pair.certificate), "client-key-data": encoded(pair.key)}
    kube.connect(relay.url, user)
    release = threading.Event()
    relay.rule = lambda _: release.wait(60) and None
    kube.env["TMPDIR"] = str(kube.write("tmp/keep", "").parent)
    process = kube.start("cm c a=1")
    eventually(lambda: relay.requests)
    process.send_signal(number)
    assert finish(process).code in (128 + number, -signal.SIGKILL)
    release.set()
    assert os.listdir(kube.env["TMPDIR"]) == ["keep"]


def test_a_server_may_live_under_a_path(kube, relay):
    path = kube.configmap("c")
    relay.rule = lambda request: relay.forward(request._replace(path=request.path.removeprefix("/k8s/c-1")))
    assert (kube.run(f"cm c a=1 -s {relay.url}/k8s/c-1/").code, kube.labels(path)) == (0, {"a": "1"})
    assert all(request.path.startswith(("/k8s/c-1/api", "/k8s/c-1/openapi")) for request in relay.requests)
