apiVersion: capi-guard.dev/v1
kind: Policy
mode: deny
annotations:
  - key: capi-guard.dev/owner
    kinds: [Cluster]
    default: {fromNamespace: true, fromUser: true}
    why: It says whom to ask before the cluster is changed or deleted.
