- id: safelabel
  name: Check Kubernetes labels
  description: Finds faulty labels, selectors and names in manifests
  language: python
  entry: kubectl-safelabel --check --quiet --files
  files: \.(json|ya?ml)$
  require_serial: true  # One run sees all the files, and so can compare them.
