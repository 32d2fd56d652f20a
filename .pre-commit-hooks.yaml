- id: safelabel
  name: Check Kubernetes labels
  description: Finds faulty labels, selectors and names in manifests
  language: python
  entry: kubectl-safelabel --check --quiet --files
  files: \.(json|ya?ml)$
  require_serial: true  # Each run then sees as many files as fit on a command line, and compares them.
