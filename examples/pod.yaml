apiVersion: v1
kind: Pod
metadata:
  name: web
  labels:
    app: web
    tier: back
spec:
  containers:
    - name: web
      image: nginx
