apiVersion: capi-guard.dev/v1
kind: Policy
mode: deny
rules:
  name-collision: warn
scopes:
  - {namespaces: [legacy-*, billing], mode: warn}
labels:
  - {key: env, oneOf: [dev, prod], why: Protection is chosen by it.}
annotations:
  - key: capi-guard.dev/owner    # the default; repeat it to keep it beside your own
    default: {fromNamespace: true, fromUser: true}
  - key: example.com/transit-gateway
    before: delete
    when:
      annotations: {example.com/network-mode: [Shared]}
    pattern: '^tgw-'
    why: The network operator needs it to detach the VPC.
immutable:
  - {kind: AWSCluster, path: 'spec.additionalTags["example.com/cost-center"]'}
  - {kind: Cluster, path: 'spec.topology.variables[name=tier].value', why: Billing depends on it.}
protect:
  selector: {matchLabels: {env: prod}}
  marks: [example.com/keep]
  crds: [widgets.example.com]
controllers:
  - system:serviceaccount:providers:capa-controller-manager
