{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "capi-guard.metadata" . | nindent 2 }}
    {{- with .Values.serviceMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "capi-guard.labels" . | nindent 6 }}
  endpoints:
    - port: ops
{{- end }}
{{- if .Values.alerts.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "capi-guard.metadata" . | nindent 2 }}
    {{- with .Values.alerts.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  groups:
    - name: capi-guard
      rules:
        - alert: CapiGuardDown
          expr: absent(up{job="capi-guard"} == 1)
          for: 2m
          labels: {severity: critical}
          annotations: {summary: "No replica of capi-guard answers, so edits and deletes of clusters fail."}
        - alert: CapiGuardNotRegistered
          expr: max(capi_guard_hooks_registered) == 0
          for: 15m
          labels: {severity: critical}
          annotations: {summary: "capi-guard runs, but its hooks are not registered, so nothing is guarded."}
        - alert: CapiGuardLeaseFails
          expr: capi_guard_lease_ok == 0
          for: 5m
          labels: {severity: critical}
          annotations: {summary: "capi-guard cannot write its Lease, so new clusters and deletes of control plane Machines fail."}
        - alert: CapiGuardLookupsFail
          expr: increase(capi_guard_lookup_errors_total[15m]) > 0
          labels: {severity: warning}
          annotations: {summary: "capi-guard could not read from the API server; its log has the cause."}
        - alert: CapiGuardIndexNotSynced
          expr: capi_guard_index_synced == 0
          for: 15m
          labels: {severity: warning}
          annotations: {summary: "capi-guard cannot watch a kind, so its lookups are slow in a large fleet; its log has the cause."}
        - alert: CapiGuardReloadFails
          expr: capi_guard_reload_ok == 0
          for: 5m
          labels: {severity: warning}
          annotations: {summary: "capi-guard runs on its last good files, and would not start with the new ones."}
        - alert: CapiGuardCertificateExpires
          expr: capi_guard_certificate_expiry_timestamp_seconds - time() < 7 * 86400
          labels: {severity: warning}
          annotations: {summary: "capi-guard's certificate ends within a week."}
{{- end }}
{{- if (.Values.grafana).enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: capi-guard-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (include "capi-guard.labels" . | fromYaml) (.Values.grafana.labels | default (dict "grafana_dashboard" "1")) | toYaml | nindent 4 }}
  {{- with .Values.grafana.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  capi-guard.json: |
    {{- .Files.Get "dashboard.json" | nindent 4 }}
{{- end }}
