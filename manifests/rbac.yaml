---
# Source: capi-guard/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: capi-guard
  namespace: "capi-guard"
  labels:
    app.kubernetes.io/name: capi-guard
---
# Source: capi-guard/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: capi-guard
  labels:
    app.kubernetes.io/name: capi-guard
rules:
  # Every kind of these groups: a Cluster can refer to any provider's, and each CRD is guarded.
  - apiGroups:
      - cluster.x-k8s.io
      - addons.cluster.x-k8s.io
      - bootstrap.cluster.x-k8s.io
      - clusterctl.cluster.x-k8s.io
      - controlplane.cluster.x-k8s.io
      - infrastructure.cluster.x-k8s.io
      - ipam.cluster.x-k8s.io
      - operator.cluster.x-k8s.io
      - runtime.cluster.x-k8s.io
    resources: ["*"]
    verbs: [list, watch]
  # For annotations that default from the Namespace.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list]
  # For the provider ID of the guard's own Node.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list]
  # For whether the hooks are registered.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [capi-guard]
    verbs: [list]
  # For each kind's storage version.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get]
---
# Source: capi-guard/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: capi-guard
  labels:
    app.kubernetes.io/name: capi-guard
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: capi-guard}
subjects:
  - {kind: ServiceAccount, name: capi-guard, namespace: "capi-guard"}
---
# Source: capi-guard/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: capi-guard
  namespace: "capi-guard"
  labels:
    app.kubernetes.io/name: capi-guard
rules:
  # For following a change of the policy at once.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [capi-guard]
    verbs: [watch]
  # For the claims through which replicas take turns. RBAC cannot limit a create to one name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [capi-guard]
    verbs: [get, patch, update]
---
# Source: capi-guard/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: capi-guard
  namespace: "capi-guard"
  labels:
    app.kubernetes.io/name: capi-guard
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: capi-guard}
subjects:
  - {kind: ServiceAccount, name: capi-guard, namespace: "capi-guard"}
