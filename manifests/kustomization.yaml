apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
# The policy's ConfigMap is yours, and is not among these. Applying them therefore never replaces your policy.
resources:
  - namespace.yaml
  - rbac.yaml
  - certificate.yaml
  - server.yaml
  - webhooks.yaml
  - cluster-keys.yaml
configurations:
  - kustomizeconfig.yaml
