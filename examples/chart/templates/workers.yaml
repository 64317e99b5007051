{{- /* No keep mark here: a kept pool would run on after it is dropped. */}}
{{- if .Values.workers.enabled }}
{{- $template := printf "%s-workers-%s" .Release.Name .Values.workers.instanceType }}
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: {{ .Release.Name }}-workers
  labels: {cluster.x-k8s.io/cluster-name: {{ .Release.Name }}}
spec:
  clusterName: {{ .Release.Name }}
  replicas: {{ .Values.workers.replicas }}
  selector:
    matchLabels: {cluster.x-k8s.io/cluster-name: {{ .Release.Name }}}
  template:
    metadata:
      labels: {cluster.x-k8s.io/cluster-name: {{ .Release.Name }}}
    spec:
      clusterName: {{ .Release.Name }}
      version: v1.33.4
      bootstrap: {dataSecretName: {{ .Release.Name }}-bootstrap}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSMachineTemplate, name: {{ $template }}}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachineTemplate
metadata:
  name: {{ $template }}
spec:
  template:
    spec:
      instanceType: {{ .Values.workers.instanceType }}
{{- end }}
