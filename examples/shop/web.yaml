apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels:
    team: pay  # who gets paged
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web, team: pay}
    spec:
      containers:
        - name: web
          image: nginx
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: pay
spec:
  podSelector:
    matchLabels:
      team: pay
  ingress:
    - {}
