apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
apiVersion: federation.kruise.io/v1alpha1
kind: FederatedCloneSet
metadata:
  name: web
  namespace: shop
spec:
  totalReplicas: 10
  rebalance: true
  clusters:
    lab: { weight: 1 }
    "*": { weight: 2 }
  cloneSetSpec:
    selector:
      matchLabels: { app: web }
    template:
      metadata:
        labels: { app: web }
      spec:
        containers:
          - name: web
            image: nginx:1.27
