# Faulty on purpose: see docs/openshift.md.
apiVersion: machineconfiguration.openshift.io/v1
kind: KubeletConfig
metadata:
  name: max-pods
spec:
  machineConfigPoolSelector:
    matchLabels:
      pools.operator.machineconfiguration.openshift.io/worker:
    kubeletConfig:
      maxPods: 500
