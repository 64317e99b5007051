{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "capi-guard.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "capi-guard.labels" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: webhook}]
      from: {{ toJson .Values.networkPolicy.webhookFrom }}
    - ports: [{port: ops}]
      from: {{ toJson .Values.networkPolicy.metricsFrom }}
{{- end }}
