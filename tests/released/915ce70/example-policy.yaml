apiVersion: capi-guard.dev/v1
kind: Policy
annotations:
  - key: capi-guard.dev/owner
    kinds: [Cluster]
    default: {fromNamespace: true, fromUser: true}
  - key: example.com/cost-center
    kinds: [Cluster]
    when:
      labels: {env: [prod]}
    pattern: '^[0-9]{4}$'
    why: Finance bills production clusters by it.
protect:
  selector:
    matchLabels: {env: prod}
