import os
import sys
from pathlib import Path

import pytest

from scripts import controlplane, tools
from tests.support import extensions
from tests.support.kube import Kube, Shell
from tests.support.relay import Relay, serving


@pytest.fixture(scope="session")
def plane():
    with controlplane.running() as plane:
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
        yield relay


@pytest.fixture
def shell(tmp_path):
    """The installed command, with no cluster and no kubeconfig."""
    path = os.pathsep.join(map(str, [Path(sys.executable).parent, tools.kubernetes(), "/usr/bin", "/bin"]))
    home = str(tmp_path)
    return Shell({"PATH": path, "HOME": home, "KUBECONFIG": os.devnull, "XDG_STATE_HOME": home}, tmp_path)
