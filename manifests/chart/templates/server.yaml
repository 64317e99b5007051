{{- /* With --reuse-values, an earlier release has none of the values that came after it. */}}
{{- $securePort := .Values.securePort | default 9443 }}
{{- $opsPort := .Values.opsPort | default 8080 }}
{{- $storesPolicy := dig "create" true (.Values.policyConfigMap | default dict) }}
{{- if $storesPolicy }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "capi-guard.metadata" . | nindent 2 }}
  annotations:
    # When this changes, the running Pods admit a policy that only the new image can load.
    capi-guard.dev/image: {{ include "capi-guard.image" . | quote }}
data:
  policy.yaml: |
    {{- include "capi-guard.policy" . | nindent 4 }}
---
{{- end }}
apiVersion: v1
kind: Service
metadata:
  {{- include "capi-guard.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "capi-guard.labels" . | nindent 4 }}
  ports:
    - {name: webhook, port: 443, targetPort: webhook}
    - {name: ops, port: 8080, targetPort: ops}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "capi-guard.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    {{- if and .Values.hostNetwork (gt (int .Values.replicas) 1) }}
    # A further Pod would need a further node with the ports free.
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
    {{- else }}
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
    {{- end }}
  selector:
    matchLabels:
      {{- include "capi-guard.labels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "capi-guard.labels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: capi-guard
      # Service links would set CAPI_GUARD_* variables, which the server reads as flags.
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ add .Values.drainSeconds 20 }}
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      {{- range $key := list "priorityClassName" "imagePullSecrets" "nodeSelector" "affinity" }}
      {{- with get $.Values $key }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      tolerations:
        {{- include "capi-guard.tolerations" . | nindent 8 }}
      topologySpreadConstraints:
        {{- with .Values.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          nodeTaintsPolicy: Honor
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "capi-guard.labels" . | nindent 14 }}
        {{- end }}
      securityContext:
        {{- include "capi-guard.podSecurityContext" . | nindent 8 }}
      containers:
        - name: capi-guard
          {{- include "capi-guard.container" . | nindent 10 }}
          {{- $host := ternary "[::]" "0.0.0.0" .Values.ipv6 }}
          args:
            - serve
            - --listen={{ $host }}:{{ $securePort }}
            - --ops-listen={{ $host }}:{{ $opsPort }}
            - --tls-cert=/etc/capi-guard/tls/tls.crt
            - --tls-key=/etc/capi-guard/tls/tls.key
            - --policy=/etc/capi-guard/policy/policy.yaml
            {{- if not $storesPolicy }}
            - --optional-policy
            {{- end }}
            - --drain-delay={{ .Values.drainSeconds }}s
            - --log-level={{ .Values.logLevel }}
            {{- if .Values.tls.clientCASecretName }}
            - --client-ca=/etc/capi-guard/client-ca/ca.crt
            {{- end }}
          env:
            - {name: CAPI_GUARD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
            - {name: CAPI_GUARD_LEASE_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
            - {name: CAPI_GUARD_NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
          {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - {name: webhook, containerPort: {{ $securePort }}}
            - {name: ops, containerPort: {{ $opsPort }}}
          readinessProbe:
            httpGet: {path: /readyz, port: ops}
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: ops}
            timeoutSeconds: 5
          # Whole folders, since a subPath mount never sees an update.
          volumeMounts:
            - {name: tls, mountPath: /etc/capi-guard/tls, readOnly: true}
            - {name: policy, mountPath: /etc/capi-guard/policy, readOnly: true}
            {{- if .Values.tls.clientCASecretName }}
            - {name: client-ca, mountPath: /etc/capi-guard/client-ca, readOnly: true}
            {{- end }}
      volumes:
        - name: tls
          secret: {secretName: {{ .Values.tls.secretName | default "capi-guard-tls" | quote }}}
        - name: policy
          configMap: {name: capi-guard{{ if not $storesPolicy }}, optional: true{{ end }}}
        {{- with .Values.tls.clientCASecretName }}
        - name: client-ca
          secret:
            secretName: {{ quote . }}
            items: [{key: ca.crt, path: ca.crt}]
        {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "capi-guard.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "capi-guard.labels" . | nindent 6 }}
{{- if hasPrefix "system-" (.Values.priorityClassName | default "") }}
---
# GKE starts a Pod of a system priority class only in a namespace that has a quota for that class.
apiVersion: v1
kind: ResourceQuota
metadata:
  {{- include "capi-guard.metadata" . | nindent 2 }}
spec:
  hard: {pods: "{{ add 100 (mul .Values.replicas 2) }}"}
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [{{ .Values.priorityClassName }}]}
{{- end }}
