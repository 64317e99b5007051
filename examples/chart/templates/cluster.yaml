{{- /* A template cannot be edited, so its name follows what it holds. */}}
{{- $template := printf "%s-control-plane-%s" .Release.Name .Values.controlPlane.instanceType }}
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: {{ .Release.Name }}
  labels: {capi-guard.dev/protected: {{ quote .Values.protected }}}
spec:
  controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: {{ .Release.Name }}-control-plane}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSCluster, name: {{ .Release.Name }}}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSCluster
metadata:
  name: {{ .Release.Name }}
  annotations: {helm.sh/resource-policy: keep}
spec:
  region: {{ .Values.region }}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata:
  name: {{ .Release.Name }}-control-plane
  annotations: {helm.sh/resource-policy: keep}
spec:
  replicas: 1
  version: v1.33.4
  machineTemplate:
    spec:
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSMachineTemplate, name: {{ $template }}}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachineTemplate
metadata:
  name: {{ $template }}
  annotations: {helm.sh/resource-policy: keep}
spec:
  template:
    spec:
      instanceType: {{ .Values.controlPlane.instanceType }}
