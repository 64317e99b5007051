{{- /* cluster-keys.json is generated. This adds what depends on the policy and the cluster, as `webhook-config` does. */}}
{{- $level := dig "rules" "cluster-keys" "deny" .Values.policy }}
{{- $version := "" }}
{{- range list "cluster.x-k8s.io/v1beta1" "cluster.x-k8s.io/v1beta2" }}
  {{- if $.Capabilities.APIVersions.Has (printf "%s/Cluster" .) }}
    {{- $version = . }}
  {{- end }}
{{- end }}
{{- /* With --reuse-values, a release from before this value has no clusterKeys at all. */}}
{{- $wanted := and (ne (toString (.Values.clusterKeys).enabled) "false") (not (has $level (list "off" false))) }}
{{- if and $wanted $version (.Capabilities.APIVersions.Has "admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy") }}
{{- $objects := .Files.Get "cluster-keys.json" | fromJsonArray }}
{{- $policy := first $objects }}
{{- $binding := last $objects }}
{{- $_ := set $policy.spec.paramKind "apiVersion" $version }}
{{- $_ = set (first $policy.spec.variables) "expression" (toRawJson (dig "controllers" list .Values.policy)) }}
{{- if has "warn" (list $level (dig "mode" "deny" .Values.policy)) }}
  {{- $_ = set $binding.spec "validationActions" (list "Warn") }}
{{- end }}
{{- range $objects }}
---
{{ toYaml . }}
{{- end }}
{{- end }}
