{{/* No clusterctl provider label: `clusterctl upgrade` deletes what carries one. */}}
{{- define "capi-guard.labels" -}}
app.kubernetes.io/name: capi-guard
{{- end }}

{{/* Names are fixed, since a cluster has one guard. */}}
{{- define "capi-guard.metadata" -}}
name: capi-guard
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "capi-guard.labels" . | nindent 2 }}
{{- end }}

{{/* The CA of the user's Secret, in base64. It is never empty, so no upgrade can blank it. */}}
{{- define "capi-guard.caBundle" -}}
{{- $bundle := .Values.tls.caBundle | b64enc }}
{{- if not $bundle }}
  {{- $bundle = dig "data" "ca.crt" "" (lookup "v1" "Secret" .Release.Namespace .Values.tls.secretName) }}
{{- end }}
{{- range (lookup "admissionregistration.k8s.io/v1" "ValidatingWebhookConfiguration" "" "capi-guard").webhooks }}
  {{- $bundle = $bundle | default .clientConfig.caBundle }}
{{- end }}
{{- required "tls.secretName needs a CA: set tls.caBundle, or put ca.crt into the Secret" $bundle }}
{{- end }}
