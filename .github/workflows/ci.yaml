# actionlint accepts this workflow. It has not been run on GitHub.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/cache@v4
        with:
          path: ~/.cache/kubectl-safelabel-dev
          key: tools-${{ hashFiles('scripts/tools.py', 'setup.cfg', 'requirements.lock') }}
      - run: .ci/run
