---
# Source: capi-guard/templates/cluster-keys.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: capi-guard-cluster-keys
spec:
  failurePolicy: Ignore
  matchConditions:
  - expression: oldObject.metadata.name.startsWith(params.metadata.name) && oldObject.metadata.name.substring(params.metadata.name.size())
      in ['-ca', '-etcd', '-sa', '-proxy']
    name: named-like-a-key
  matchConstraints:
    resourceRules:
    - apiGroups:
      - ""
      apiVersions:
      - v1
      operations:
      - UPDATE
      - DELETE
      resources:
      - secrets
      scope: Namespaced
  paramKind:
    apiVersion: cluster.x-k8s.io/v1beta2
    kind: Cluster
  validations:
  - expression: request.operation != 'DELETE' || size(variables.storedOverrides) >
      0 || !variables.isKey || !variables.isRunning || variables.isExempt || variables.isGoing
    messageExpression: '''Secret '' + params.metadata.namespace + ''/'' + oldObject.metadata.name
      + '' cannot be deleted: it holds a key of Cluster '' + params.metadata.namespace
      + ''/'' + params.metadata.name + '' that is never generated again, so no new
      node could join. It is deleted together with its Cluster. To override, run:
      kubectl annotate --overwrite secrets '' + oldObject.metadata.name + '' -n ''
      + params.metadata.namespace + '' capi-guard.dev/override=cluster-keys@now''
      + (variables.needsReason ? '' capi-guard.dev/override-reason=REASON'' : '''')
      + '' # [capi-guard/cluster-keys]'''
    reason: Forbidden
  - expression: request.operation != 'UPDATE' || ((size(dyn(oldObject).?data[?'tls.key'].orValue(''))
      == 0 || dyn(object).?data[?'tls.key'].orValue('') == dyn(oldObject).?data[?'tls.key'].orValue(''))
      && (size(dyn(oldObject).?data[?'tls.crt'].orValue('')) == 0 || size(dyn(object).?data[?'tls.crt'].orValue(''))
      > 0)) || oldObject.metadata.?annotations[?'cert-manager.io/certificate-name'].hasValue()
      || object.metadata.?annotations[?'capi-guard.dev/override'].orValue('').split(',').map(entry,
      entry.trim()).filter(entry, entry.startsWith('cluster-keys@') && (!variables.needsReason
      || object.metadata.?annotations[?'capi-guard.dev/override-reason'].orValue('').trim()
      != '')).exists(entry, !(entry in variables.storedOverrides)) || (!variables.isKubeadm
      && request.userInfo.username.startsWith('system:serviceaccount:') && dyn(object).metadata.?ownerReferences.orValue([]).exists(owner,
      owner.?controller.orValue(false)) && !object.metadata.?labels[?'kustomize.toolkit.fluxcd.io/name'].hasValue()
      && !['argocd.argoproj.io/tracking-id', 'meta.helm.sh/release-name'].exists(key,
      object.metadata.?annotations[?key].hasValue())) || !variables.isKey || !variables.isRunning
      || variables.isExempt || variables.isGoing
    messageExpression: '''Secret '' + params.metadata.namespace + ''/'' + oldObject.metadata.name
      + '' must keep its tls.crt and its stored tls.key: the nodes of Cluster '' +
      params.metadata.namespace + ''/'' + params.metadata.name + '' trust only that
      key. Remove these fields from the manifest, or set them to the stored values.
      To override, set the annotation capi-guard.dev/override to cluster-keys@TIME
      in the same request, with a new TIME.'' + (variables.needsReason ? '' Also set
      capi-guard.dev/override-reason.'' : '''') + '' [capi-guard/cluster-keys]'''
    reason: Forbidden
  variables:
  - expression: '[]'
    name: controllers
  - expression: "false"
    name: needsReason
  - expression: params.?spec.?controlPlaneRef.?kind.orValue('') == 'KubeadmControlPlane'
      && (params.?spec.?controlPlaneRef.?apiGroup.orValue('') == 'controlplane.cluster.x-k8s.io'
      || params.?spec.?controlPlaneRef.?apiVersion.orValue('').startsWith('controlplane.cluster.x-k8s.io/'))
    name: isKubeadm
  - expression: oldObject.metadata.?labels[?'cluster.x-k8s.io/cluster-name'].orValue('')
      == params.metadata.name || variables.isKubeadm
    name: isKey
  - expression: '!has(params.metadata.deletionTimestamp) && params.?spec.?controlPlaneEndpoint.?host.orValue('''')
      != '''' && params.?spec.?controlPlaneEndpoint.?port.orValue(0) != 0'
    name: isRunning
  - expression: request.userInfo.username in variables.controllers || request.userInfo.username
      in ["system:serviceaccount:kube-system:generic-garbage-collector","system:kube-controller-manager","system:serviceaccount:kube-system:namespace-controller"]
      || request.userInfo.username.matches('^system:serviceaccount:([^:]*-system|k0smotron):(capi-manager|capi-kubeadm-control-plane-manager|capi-kubeadm-bootstrap-manager|capa-controller-manager|rke2-control-plane-manager|k0smotron-controller-manager)$')
    name: isExempt
  - expression: has(oldObject.metadata.deletionTimestamp) || (oldObject.metadata.?annotations[?'clusterctl.cluster.x-k8s.io/delete-for-move'].hasValue()
      && (params.?spec.?paused.orValue(false) || params.metadata.?annotations[?'cluster.x-k8s.io/paused'].hasValue()))
    name: isGoing
  - expression: oldObject.metadata.?annotations[?'capi-guard.dev/override'].orValue('').split(',').map(entry,
      entry.trim()).filter(entry, entry.startsWith('cluster-keys@') && (!variables.needsReason
      || oldObject.metadata.?annotations[?'capi-guard.dev/override-reason'].orValue('').trim()
      != ''))
    name: storedOverrides
---
# Source: capi-guard/templates/cluster-keys.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: capi-guard-cluster-keys
spec:
  matchResources:
    resourceRules:
    - apiGroups:
      - ""
      apiVersions:
      - v1
      operations:
      - DELETE
      resources:
      - secrets
      scope: Namespaced
  paramRef:
    parameterNotFoundAction: Allow
    selector: {}
  policyName: capi-guard-cluster-keys
  validationActions:
  - Deny
---
# Source: capi-guard/templates/cluster-keys.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: capi-guard-cluster-keys-updates
spec:
  matchResources:
    objectSelector:
      matchExpressions:
      - key: cluster.x-k8s.io/cluster-name
        operator: Exists
    resourceRules:
    - apiGroups:
      - ""
      apiVersions:
      - v1
      operations:
      - UPDATE
      resources:
      - secrets
      scope: Namespaced
  paramRef:
    parameterNotFoundAction: Allow
    selector: {}
  policyName: capi-guard-cluster-keys
  validationActions:
  - Deny
