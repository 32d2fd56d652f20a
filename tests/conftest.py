import os
import signal
import sys
from pathlib import Path

import pytest

from kubectl_safelabel import judge
from kubectl_safelabel.cli.modes import Modes
from scripts import controlplane, tools
from tests.support import extensions
from tests.support.kube import Kube, Shell
from tests.support.memory_store import MemoryStore
from tests.support.relay import Relay, serving


@pytest.fixture(scope="session", autouse=True)
def usual_signals():
    """A child inherits an ignored signal, as under `nohup` or in the background, but never a handler."""
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])


@pytest.fixture(scope="session")
def plane():
    audit = tools.ROOT / "tests/data/audit-policy.yaml"
    with controlplane.running(f"--audit-policy-file={audit}", "--audit-log-path={folder}/audit.log") as plane:
        extensions.install(plane)
        yield plane


@pytest.fixture
def kube(plane, tmp_path):
    kube = Kube(plane, tmp_path)
    yield kube
    kube.clean_up()


@pytest.fixture
def relay(kube):
    """From here on, the test's commands go through the relay."""
    relay = Relay(kube.plane)
    with serving(relay.answer, kube.plane.serving) as relay.url:
        kube.connect(relay.url)
        kube.env |= {"PYTHONPATH": str(tools.ROOT / "tests/support/impatient"), "TEST_RETRY_SECONDS": "2"}
        yield relay


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    """A command that runs inside the test's process sees neither the user's cluster nor their history."""
    monkeypatch.setenv("KUBECONFIG", os.devnull)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


@pytest.fixture(autouse=True)
def rules_keep_to_their_codes(monkeypatch):
    """In the test's own process, a rule may give only the codes that the table lists for it."""
    run = judge._Round.run

    def checked(self, rule):
        effects = run(self, rule)
        assert {effect.code for effect in effects} <= set(rule.codes.split()), rule
        return effects

    monkeypatch.setattr(judge._Round, "run", checked)


@pytest.fixture
def store(tmp_path, monkeypatch):
    """Commands that run inside the test's process use this store in place of a cluster."""
    store = MemoryStore()
    monkeypatch.setattr(Modes, "_live", property(lambda modes: store.open(modes._options, modes._report)))
    monkeypatch.chdir(tmp_path)
    return store


@pytest.fixture
def shell(tmp_path):
    """The installed command, with no cluster and no kubeconfig."""
    path = os.pathsep.join(map(str, [Path(sys.executable).parent, tools.kubernetes(), "/usr/bin", "/bin"]))
    home = str(tmp_path)
    return Shell({"PATH": path, "HOME": home, "KUBECONFIG": os.devnull, "XDG_STATE_HOME": home}, tmp_path)
