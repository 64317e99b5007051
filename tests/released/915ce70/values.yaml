image:
  # No image is published: build the Dockerfile and push it to a registry of yours.
  repository: capi-guard
  # Defaults to the chart's appVersion.
  tag: ""
  # Pins the image, as sha256:...
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

replicas: 2
priorityClassName: system-cluster-critical
nodeSelector: {}
# The chart adds 30 seconds for a node that is not ready or unreachable, unless an entry here covers that taint.
tolerations:
  - {key: node-role.kubernetes.io/control-plane, effect: NoSchedule}
affinity: {}
# Empty means one replica to a node. A list replaces that.
topologySpreadConstraints: []
podAnnotations: {}
podLabels: {}
# Further entries of the container's env. In a Pod, the guard reaches the API server directly, and never by a proxy.
extraEnv: []
serviceAccount:
  annotations: {}
# For an API server that cannot reach Pod addresses, as on EKS with a custom CNI; see docs/install.md.
hostNetwork: false
# The ports of the webhook, and of the probes and metrics. With hostNetwork they must be free on the nodes.
securePort: 9443
opsPort: 8080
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
# How long the API server waits for a hook. Lookups get half of it, and at most 5 seconds.
timeoutSeconds: 10
clusterKeys:
  # The rule cluster-keys, a ValidatingAdmissionPolicy. It is installed only where that API and a Cluster CRD are served.
  enabled: true
preflight:
  # A Job that runs the image on the policy before each install and upgrade, and stops the release if that fails.
  enabled: true
  # How long it may take to schedule the Job, pull the image and run it.
  timeoutSeconds: 180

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
grafana:
  # dashboard.json as a ConfigMap, which Grafana's sidecar finds by these labels.
  enabled: false
  labels: {grafana_dashboard: "1"}
  annotations: {}
networkPolicy:
  enabled: false
  # NetworkPolicy peers for each port. Empty admits every source.
  webhookFrom: []
  metricsFrom: []
