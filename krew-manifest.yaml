# A template: `make release` fills in the version, the addresses and the checksums.
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: safelabel
spec:
  version: v${version}
  homepage: ${homepage}
  shortDescription: Label safely, and see what became of each label
  description: |
    A replacement for `kubectl label`. It checks every label before sending it,
    writes all or nothing, and prints what became of each label.
  caveats: |
    This plugin needs Python 3.10 or later as python3, and no Python packages.
    For tab completion, run: kubectl safelabel --install-completion
  platforms:
    - selector:
        matchLabels: {os: linux, arch: amd64}
      uri: ${release_url}kubectl-safelabel_v${version}_linux_amd64.tar.gz
      sha256: "${sha256_linux_amd64}"
      bin: bin/kubectl-safelabel
    - selector:
        matchLabels: {os: linux, arch: arm64}
      uri: ${release_url}kubectl-safelabel_v${version}_linux_arm64.tar.gz
      sha256: "${sha256_linux_arm64}"
      bin: bin/kubectl-safelabel
    - selector:
        matchLabels: {os: darwin, arch: amd64}
      uri: ${release_url}kubectl-safelabel_v${version}_darwin_amd64.tar.gz
      sha256: "${sha256_darwin_amd64}"
      bin: bin/kubectl-safelabel
    - selector:
        matchLabels: {os: darwin, arch: arm64}
      uri: ${release_url}kubectl-safelabel_v${version}_darwin_arm64.tar.gz
      sha256: "${sha256_darwin_arm64}"
      bin: bin/kubectl-safelabel
