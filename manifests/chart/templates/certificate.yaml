{{- if not .Values.tls.secretName }}
# A long-lived CA signs the serving certificate, so that a renewal never changes the caBundle.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: capi-guard-root
  namespace: {{ .Release.Namespace | quote }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: capi-guard-ca
  namespace: {{ .Release.Namespace | quote }}
spec:
  isCA: true
  commonName: capi-guard CA
  duration: 87600h
  secretName: capi-guard-ca
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Never}
  issuerRef: {kind: Issuer, name: capi-guard-root}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "capi-guard.metadata" . | nindent 2 }}
spec:
  ca: {secretName: capi-guard-ca}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "capi-guard.metadata" . | nindent 2 }}
spec:
  dnsNames: [capi-guard.{{ .Release.Namespace }}.svc]
  secretName: capi-guard-tls
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Always}
  issuerRef: {kind: Issuer, name: capi-guard}
{{- end }}
