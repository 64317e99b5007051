{{- /* hooks.json is generated from the rules. This adds what depends on the policy, as `webhook-config` does. */}}
{{- $policy := .Values.policy }}
{{- $kinds := ternary (list "Validating") (list "Validating" "Mutating") .Values.validatingOnly }}
{{- $isGuardedCrd := printf "oldObject.metadata.name.endsWith('.cluster.x-k8s.io') || oldObject.metadata.name in %s" (toRawJson (dig "protect" "crds" list $policy)) }}
{{- $hasGates := and $policy.gates (not (has (dig "rules" "change-gate" "deny" $policy) (list "off" false))) }}
{{- $caBundle := "" }}
{{- if .Values.tls.secretName }}
  {{- $caBundle = include "capi-guard.caBundle" . }}
{{- end }}
{{- range $kind := $kinds }}
{{- $mutating := eq $kind "Mutating" }}
{{- $hooks := list }}
{{- range $hook := $.Files.Get "hooks.json" | fromJsonArray }}
  {{- $needed := false }}
  {{- range $hook.ruleIds }}
    {{- $needed = or $needed (and (not (has (dig "rules" . "deny" $policy) (list "off" false))) (or $hasGates (ne . "change-gate"))) }}
  {{- end }}
  {{- if and $needed (or $hook.mutates (not $mutating)) }}
    {{- $hooks = append $hooks $hook }}
  {{- end }}
{{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $kind }}WebhookConfiguration
metadata:
  name: capi-guard
  labels: {app.kubernetes.io/component: webhooks}
  {{- if not $caBundle }}
  annotations:
    cert-manager.io/inject-ca-from: {{ $.Release.Namespace }}/capi-guard
  {{- end }}
webhooks:{{ if not $hooks }} []{{ end }}
{{- range $hook := $hooks }}
  {{- $exempt := concat $hook.exemptUsers (ternary (dig "controllers" list $policy) list $hook.exemptsControllers) }}
  {{- $conditions := list }}
  {{- if $exempt }}
    {{- $conditions = list (dict "name" "not-exempt" "expression" (printf "!(request.userInfo.username in %s)" (toRawJson $exempt))) }}
  {{- end }}
  {{- $guarded := get (dict
    "namespaces.capi-guard.dev" (printf "!(oldObject.metadata.name in %s)" (list "kube-system" "kube-public" "kube-node-lease" $.Release.Namespace | toRawJson))
    "crds.capi-guard.dev" $isGuardedCrd
    "other-crds.capi-guard.dev" (printf "!(%s)" $isGuardedCrd)
  ) $hook.name }}
  {{- if $guarded }}
    {{- $conditions = append $conditions (dict "name" "guarded" "expression" $guarded) }}
  {{- end }}
  - name: {{ $hook.name }}
    admissionReviewVersions: [v1]
    clientConfig:
      {{- with $caBundle }}
      caBundle: {{ . }}
      {{- end }}
      service:
        namespace: {{ $.Release.Namespace | quote }}
        name: capi-guard
        path: {{ ternary "/mutate" "/validate" $mutating }}
        port: 443
    failurePolicy: {{ ternary "Ignore" "Fail" (or $hook.failsOpen (eq (dig "mode" "deny" $policy) "warn")) }}
    matchPolicy: Equivalent
    {{- if $hook.inOwnNamespace }}
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: {{ $.Release.Namespace | quote }}}
    {{- end }}
    {{- if $mutating }}
    reinvocationPolicy: Never
    {{- end }}
    sideEffects: {{ ternary "None" "NoneOnDryRun" $mutating }}
    timeoutSeconds: {{ $.Values.timeoutSeconds | default 10 }}
    matchConditions:
      {{- range concat $conditions (ternary $hook.mutatingConditions $hook.conditions $mutating) (ternary list $hook.conditionsWithGates (empty $hasGates)) }}
      - name: {{ .name }}
        expression: >-
          {{ .expression }}
      {{- end }}
    rules:
      {{- range $hook.rules }}
      - {{ toJson . }}
      {{- end }}
{{- end }}
{{- end }}
