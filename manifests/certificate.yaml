---
# Source: capi-guard/templates/certificate.yaml
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: capi-guard-ca
  namespace: "capi-guard"
spec:
  isCA: true
  commonName: capi-guard CA
  duration: 87600h
  secretName: capi-guard-ca
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Never}
  issuerRef: {kind: Issuer, name: capi-guard-root}
---
# Source: capi-guard/templates/certificate.yaml
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: capi-guard
  namespace: "capi-guard"
  labels:
    app.kubernetes.io/name: capi-guard
spec:
  dnsNames: [capi-guard.capi-guard.svc]
  secretName: capi-guard-tls
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Always}
  issuerRef: {kind: Issuer, name: capi-guard}
---
# Source: capi-guard/templates/certificate.yaml
# A long-lived CA signs the serving certificate, so that a renewal never changes the caBundle.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: capi-guard-root
  namespace: "capi-guard"
spec:
  selfSigned: {}
---
# Source: capi-guard/templates/certificate.yaml
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: capi-guard
  namespace: "capi-guard"
  labels:
    app.kubernetes.io/name: capi-guard
spec:
  ca: {secretName: capi-guard-ca}
