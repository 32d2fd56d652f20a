# actionlint accepts this workflow, and tests/e2e/test_release.py runs its steps. It has not been run on GitHub.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

concurrency: release

env:
  TAG: ${{ github.ref_name }}
  HOMEPAGE: ${{ github.server_url }}/${{ github.repository }}
  RELEASE_URL: ${{ github.server_url }}/${{ github.repository }}/releases/download/${{ github.ref_name }}

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: make check-tag
      - run: .ci/run

  publish:
    needs: test
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: make release
      - run: gh release create "$TAG" --verify-tag --generate-notes dist/*
        env:
          GH_TOKEN: ${{ github.token }}

  # This comes last, so that the index never names an archive that is missing. As a job of its own, it can be run again.
  index:
    needs: publish
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - run: gh release download "$TAG" --pattern safelabel.yaml --dir dist
        env:
          GH_TOKEN: ${{ github.token }}
      - run: |
          git config user.name "$GITHUB_ACTOR"
          git config user.email "$GITHUB_ACTOR@users.noreply.github.com"
          make index
