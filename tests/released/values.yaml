image:
  # No image is published: build the Dockerfile and push it to a registry of yours.
  repository: capi-guard
  # Defaults to the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

replicas: 2
priorityClassName: system-cluster-critical
nodeSelector: {}
tolerations:
  - {key: node-role.kubernetes.io/control-plane, effect: NoSchedule}
podAnnotations: {}
# docs/performance.md has the measurements behind these. A CPU limit would only add latency.
resources:
  requests: {cpu: 25m, memory: 64Mi}
  limits: {memory: 256Mi}
drainSeconds: 10
logLevel: info
# Also listen on IPv6, as a cluster with IPv6 Services needs.
ipv6: false

# The keys of a policy file; see docs/policy.md. Roll out with {mode: warn}.
policy: {}
# Leaves out the mutating hook, so that nothing is repaired or defaulted.
validatingOnly: false

tls:
  # A kubernetes.io/tls Secret of yours. Empty means that cert-manager issues one.
  secretName: ""
  # That Secret's CA, as PEM. Defaults to its ca.crt, and then to the CA that is registered already.
  caBundle: ""
  # A Secret whose ca.crt signs the API server's client certificate. Empty admits any caller.
  clientCASecretName: ""

serviceMonitor:
  enabled: false
  labels: {}
alerts:
  enabled: false
  labels: {}
networkPolicy:
  enabled: false
  # NetworkPolicy peers for each port. Empty admits every source.
  webhookFrom: []
  metricsFrom: []
