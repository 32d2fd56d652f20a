"""Download all that the tests need, so that they themselves talk to 127.0.0.1 alone."""

from scripts import dist, tools

if __name__ == "__main__":
    tools.kubernetes("kube-controller-manager")
    tools.old_server()
    tools.krew_and_oc()
    tools.helm_and_sops()
    tools.helm_3()
    tools.actionlint()
    tools.renderers()
    tools.wheelhouse()
    for version in tools.BARE_PYTHONS:
        tools.bare_python(version)
    dist.packages(dist.this_platform())
