# Faulty on purpose: see docs/openshift.md.
apiVersion: machine.openshift.io/v1beta1
kind: MachineSet
metadata:
  name: workers
spec:
  selector:
    matchLabels:
      machine.openshift.io/cluster-api-machineset: workers
  template:
    metadata:
      labels:
        machine.openshift.io/cluster-api-machineset: workers
    spec:
      metadata:
        labels:
          team: pay
          foo: bar/baz
