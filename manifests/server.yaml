---
# Source: capi-guard/templates/server.yaml
# GKE starts a Pod of a system priority class only in a namespace that has a quota for that class.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: capi-guard
  namespace: "capi-guard"
  labels:
    app.kubernetes.io/name: capi-guard
spec:
  hard: {pods: "104"}
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [system-cluster-critical]}
---
# Source: capi-guard/templates/server.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: capi-guard
  namespace: "capi-guard"
  labels:
    app.kubernetes.io/name: capi-guard
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: capi-guard
---
# Source: capi-guard/templates/server.yaml
apiVersion: v1
kind: Service
metadata:
  name: capi-guard
  namespace: "capi-guard"
  labels:
    app.kubernetes.io/name: capi-guard
spec:
  selector:
    app.kubernetes.io/name: capi-guard
  ports:
    - {name: webhook, port: 443, targetPort: webhook}
    - {name: ops, port: 8080, targetPort: ops}
---
# Source: capi-guard/templates/server.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: capi-guard
  namespace: "capi-guard"
  labels:
    app.kubernetes.io/name: capi-guard
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/name: capi-guard
  template:
    metadata:
      labels:
        app.kubernetes.io/name: capi-guard
    spec:
      serviceAccountName: capi-guard
      # Service links would set CAPI_GUARD_* variables, which the server reads as flags.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      priorityClassName: system-cluster-critical
      tolerations:
        - effect: NoSchedule
          key: node-role.kubernetes.io/control-plane
        - effect: NoExecute
          key: node.kubernetes.io/not-ready
          operator: Exists
          tolerationSeconds: 30
        - effect: NoExecute
          key: node.kubernetes.io/unreachable
          operator: Exists
          tolerationSeconds: 30
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          nodeTaintsPolicy: Honor
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: capi-guard
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: capi-guard
          image: "capi-guard:0.1.0"
          imagePullPolicy: IfNotPresent
          # Shows the error that ended the container in `kubectl describe pod`.
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            limits:
              memory: 256Mi
            requests:
              cpu: 25m
              memory: 64Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          args:
            - serve
            - --listen=0.0.0.0:9443
            - --ops-listen=0.0.0.0:8080
            - --tls-cert=/etc/capi-guard/tls/tls.crt
            - --tls-key=/etc/capi-guard/tls/tls.key
            - --policy=/etc/capi-guard/policy/policy.yaml
            - --optional-policy
            - --drain-delay=10s
            - --log-level=info
          env:
            - {name: CAPI_GUARD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
            - {name: CAPI_GUARD_LEASE_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
            - {name: CAPI_GUARD_NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
          ports:
            - {name: webhook, containerPort: 9443}
            - {name: ops, containerPort: 8080}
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
      volumes:
        - name: tls
          secret: {secretName: "capi-guard-tls"}
        - name: policy
          configMap: {name: capi-guard, optional: true}
