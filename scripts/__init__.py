"""Development tooling: the test control plane, the demo, the benchmark and the release build."""
