# Faulty on purpose: see docs/openshift.md.
apiVersion: v1
baseDomain: example.com
metadata:
  name: lab
platform:
  baremetal:
    hosts:
      - name: My-node-0
        role: master
      - name: my-node-0
        role: worker
