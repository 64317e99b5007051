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
{{- $names := dict "0" "off" "1" "warn" "2" "deny" }}
{{- $ranks := dict "false" 0 "off" 0 "warn" 1 "deny" 2 }}
{{- $rank := min (get $ranks (toString $level)) (get $ranks (dig "mode" "deny" .Values.policy)) }}
{{- $wanted := dict "capi-guard-cluster-keys" $rank }}
{{- $branches := "" }}
{{- $isScoped := false }}
{{- range .Values.policy.scopes }}
  {{- $scoped := min $rank (get $ranks (toString (dig "rules" "cluster-keys" "deny" .))) (get $ranks (dig "mode" "deny" .)) }}
  {{- $pattern := join "|" .namespaces | replace "*" ".*" }}
  {{- $branches = printf "%srequest.namespace.matches('^(%s)$') ? '%s' : " $branches $pattern (get $names (toString $scoped)) }}
  {{- $isScoped = or $isScoped (ne $scoped $rank) }}
  {{- if and (eq $rank 2) (eq $scoped 1) }}
    {{- $_ := set $wanted "capi-guard-cluster-keys-warn" $scoped }}
  {{- end }}
{{- end }}
{{- range $name, $own := $wanted }}
{{- $objects := $.Files.Get "cluster-keys.json" | fromJsonArray }}
{{- $policy := first $objects }}
{{- $action := get $names (toString $own) }}
{{- $_ := set $policy.spec.paramKind "apiVersion" $version }}
{{- $_ = set (first $policy.spec.variables) "expression" (toRawJson (dig "controllers" list $.Values.policy)) }}
{{- $_ = set (index $policy.spec.variables 1) "expression" (toString (dig "overrides" "requireReason" false $.Values.policy)) }}
{{- range rest $objects }}
  {{- $_ = set .spec "policyName" $name }}
  {{- $_ = set .spec "validationActions" (list (title $action)) }}
{{- end }}
{{- if $isScoped }}
  {{- $expression := printf "(%s'%s') == '%s'" $branches (get $names (toString $rank)) $action }}
  {{- $_ = set $policy.spec "matchConditions" (append $policy.spec.matchConditions (dict "name" "in-scope" "expression" $expression)) }}
{{- end }}
{{- range $objects }}
{{- $_ = set .metadata "name" (replace "capi-guard-cluster-keys" $name .metadata.name) }}
---
{{ toYaml . }}
{{- end }}
{{- end }}
{{- end }}
