apiVersion: v1
kind: Namespace
metadata:
  name: web
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  namespace: web
data:
  greeting: hello
---
# Two members with a core to spare, in different regions, those with the most free memory first.
apiVersion: placement.kubernetes-fleet.io/v1
kind: ClusterResourcePlacement
metadata:
  name: web
spec:
  resourceSelectors:
    - { group: "", version: v1, kind: Namespace, name: web }
  policy:
    placementType: PickN
    numberOfClusters: 2
    affinity:
      clusterAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          clusterSelectorTerms:
            - propertySelector:
                matchExpressions:
                  - { name: resources.kubernetes-fleet.io/available-cpu, operator: Ge, values: ["1"] }
        preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 100
            preference:
              propertySorter: { name: resources.kubernetes-fleet.io/available-memory, sortOrder: Descending }
    topologySpreadConstraints:
      - topologyKey: region
