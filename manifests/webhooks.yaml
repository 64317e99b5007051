---
# Source: capi-guard/templates/webhooks.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: capi-guard
  labels: {app.kubernetes.io/component: webhooks}
  annotations:
    cert-manager.io/inject-ca-from: capi-guard/capi-guard
webhooks:
  - name: writes.capi-guard.dev
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        namespace: "capi-guard"
        name: capi-guard
        path: /mutate
        port: 443
    failurePolicy: Fail
    matchPolicy: Equivalent
    reinvocationPolicy: Never
    sideEffects: None
    timeoutSeconds: 10
    matchConditions:
      - name: not-exempt
        expression: >-
          !(request.userInfo.username in ["system:serviceaccount:kube-system:generic-garbage-collector","system:kube-controller-manager","system:serviceaccount:kube-system:namespace-controller"])
      - name: not-a-controller
        expression: >-
          !request.userInfo.username.matches('^system:serviceaccount:([^:]*-system|k0smotron):(capi-manager|capi-kubeadm-control-plane-manager|capi-kubeadm-bootstrap-manager|capa-controller-manager|rke2-control-plane-manager|k0smotron-controller-manager)$')
      - name: changed
        expression: >-
          request.operation != 'UPDATE' || object.?spec != oldObject.?spec || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations || object.metadata.?finalizers != oldObject.metadata.?finalizers
      - name: live-or-forced
        expression: >-
          request.operation != 'UPDATE' || !has(oldObject.metadata.deletionTimestamp) || (object.metadata.?finalizers != oldObject.metadata.?finalizers && !request.userInfo.username.startsWith('system:serviceaccount:'))
      - name: may-need-a-repair
        expression: >-
          !(request.operation == 'UPDATE' && request.kind.kind in ['Cluster', 'AWSMachinePool', 'AWSManagedMachinePool'] && object.?spec != oldObject.?spec && object.metadata.?labels == oldObject.metadata.?labels && object.metadata.?finalizers == oldObject.metadata.?finalizers && [dyn([oldObject.metadata.?annotations.orValue({}), object.metadata.?annotations.orValue({})])].all(m, m[0] == m[1] || m.all(side, size(side) <= 100 && side.all(k, k in ['kubectl.kubernetes.io/last-applied-configuration','cluster.x-k8s.io/conversion-data'] || m[0][?k] == m[1][?k]))) && (request.kind.kind != 'Cluster' ? [dyn([oldObject.?spec.orValue({}), object.?spec.orValue({})])].all(m, m[0] == m[1] || m.all(side, size(side) <= 100 && side.all(k, k in ['minSize','maxSize','scaling'] || m[0][?k] == m[1][?k]))) : (object.?spec.?paused.orValue(false) == true || oldObject.?spec.?paused.orValue(false) == false) && [dyn([oldObject.?spec.orValue({}), object.?spec.orValue({})])].all(m, m[0] == m[1] || m.all(side, size(side) <= 100 && side.all(k, k in ['paused','topology'] || m[0][?k] == m[1][?k]))) && oldObject.?spec.?topology.hasValue() == object.?spec.?topology.hasValue()))
    rules:
      - {"apiGroups":["cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["CREATE","UPDATE"],"resources":["clusters"],"scope":"Namespaced"}
      - {"apiGroups":["infrastructure.cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["CREATE","UPDATE"],"resources":["awsclusters"],"scope":"Namespaced"}
      - {"apiGroups":["infrastructure.cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["CREATE","UPDATE"],"resources":["awsmachinetemplates"],"scope":"Namespaced"}
      - {"apiGroups":["controlplane.cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["CREATE","UPDATE"],"resources":["awsmanagedcontrolplanes"],"scope":"Namespaced"}
      - {"apiGroups":["infrastructure.cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["CREATE","UPDATE"],"resources":["awsmachinepools"],"scope":"Namespaced"}
      - {"apiGroups":["infrastructure.cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["CREATE","UPDATE"],"resources":["awsmanagedmachinepools"],"scope":"Namespaced"}
      - {"apiGroups":["infrastructure.cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["UPDATE"],"resources":["awsclusterroleidentities"],"scope":"Cluster"}
      - {"apiGroups":["infrastructure.cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["UPDATE"],"resources":["awsclusterstaticidentities"],"scope":"Cluster"}
  - name: dropped-replicas.capi-guard.dev
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        namespace: "capi-guard"
        name: capi-guard
        path: /mutate
        port: 443
    failurePolicy: Fail
    matchPolicy: Equivalent
    reinvocationPolicy: Never
    sideEffects: None
    timeoutSeconds: 10
    matchConditions:
      - name: not-exempt
        expression: >-
          !(request.userInfo.username in ["system:serviceaccount:kube-system:generic-garbage-collector","system:kube-controller-manager","system:serviceaccount:kube-system:namespace-controller"])
      - name: not-a-controller
        expression: >-
          !request.userInfo.username.matches('^system:serviceaccount:([^:]*-system|k0smotron):(capi-manager|capi-kubeadm-control-plane-manager|capi-kubeadm-bootstrap-manager|capa-controller-manager|rke2-control-plane-manager|k0smotron-controller-manager)$')
      - name: live
        expression: >-
          !has(oldObject.metadata.deletionTimestamp)
      - name: drops-replicas
        expression: >-
          request.operation == 'UPDATE' && oldObject.?spec.?replicas.hasValue() && !object.?spec.?replicas.hasValue() && !(request.kind.kind != 'KubeadmControlPlane' && object.metadata.?annotations[?'cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size'].hasValue() && object.metadata.?annotations[?'cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size'].hasValue()) && !(request.kind.kind == 'MachinePool' && object.metadata.?annotations[?'cluster.x-k8s.io/replicas-managed-by'].orValue('false') != 'false')
    rules:
      - {"apiGroups":["cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["UPDATE"],"resources":["machinepools"],"scope":"Namespaced"}
      - {"apiGroups":["cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["UPDATE"],"resources":["machinedeployments"],"scope":"Namespaced"}
      - {"apiGroups":["controlplane.cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["UPDATE"],"resources":["kubeadmcontrolplanes"],"scope":"Namespaced"}
---
# Source: capi-guard/templates/webhooks.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: capi-guard
  labels: {app.kubernetes.io/component: webhooks}
  annotations:
    cert-manager.io/inject-ca-from: capi-guard/capi-guard
webhooks:
  - name: writes.capi-guard.dev
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        namespace: "capi-guard"
        name: capi-guard
        path: /validate
        port: 443
    failurePolicy: Fail
    matchPolicy: Equivalent
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
    matchConditions:
      - name: not-exempt
        expression: >-
          !(request.userInfo.username in ["system:serviceaccount:kube-system:generic-garbage-collector","system:kube-controller-manager","system:serviceaccount:kube-system:namespace-controller"])
      - name: not-a-controller
        expression: >-
          !request.userInfo.username.matches('^system:serviceaccount:([^:]*-system|k0smotron):(capi-manager|capi-kubeadm-control-plane-manager|capi-kubeadm-bootstrap-manager|capa-controller-manager|rke2-control-plane-manager|k0smotron-controller-manager)$')
      - name: changed
        expression: >-
          request.operation != 'UPDATE' || object.?spec != oldObject.?spec || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations || object.metadata.?finalizers != oldObject.metadata.?finalizers
      - name: live-or-forced
        expression: >-
          request.operation != 'UPDATE' || !has(oldObject.metadata.deletionTimestamp) || (object.metadata.?finalizers != oldObject.metadata.?finalizers && !request.userInfo.username.startsWith('system:serviceaccount:'))
      - name: not-only-scaling
        expression: >-
          !(request.operation == 'UPDATE' && request.kind.kind in ['Cluster', 'AWSMachinePool', 'AWSManagedMachinePool'] && object.?spec != oldObject.?spec && object.metadata.?labels == oldObject.metadata.?labels && object.metadata.?finalizers == oldObject.metadata.?finalizers && [dyn([oldObject.metadata.?annotations.orValue({}), object.metadata.?annotations.orValue({})])].all(m, m[0] == m[1] || m.all(side, size(side) <= 100 && side.all(k, k in ['kubectl.kubernetes.io/last-applied-configuration','cluster.x-k8s.io/conversion-data'] || m[0][?k] == m[1][?k]))) && (request.kind.kind != 'Cluster' ? [dyn([oldObject.?spec.orValue({}), object.?spec.orValue({})])].all(m, m[0] == m[1] || m.all(side, size(side) <= 100 && side.all(k, k in ['minSize','maxSize','scaling'] || m[0][?k] == m[1][?k]))) : (object.?spec.?paused.orValue(false) == true || oldObject.?spec.?paused.orValue(false) == false) && [dyn([oldObject.?spec.orValue({}), object.?spec.orValue({})])].all(m, m[0] == m[1] || m.all(side, size(side) <= 100 && side.all(k, k in ['paused','topology'] || m[0][?k] == m[1][?k]))) && [dyn([oldObject.?spec.orValue({}).?topology.orValue({}), object.?spec.orValue({}).?topology.orValue({})])].all(m, m[0] == m[1] || m.all(side, size(side) <= 100 && side.all(k, k in ['controlPlane','workers'] || m[0][?k] == m[1][?k]))) && (has(object.?spec.orValue({}).?topology.orValue({}).?controlPlane.orValue({}).replicas) || !has(oldObject.?spec.orValue({}).?topology.orValue({}).?controlPlane.orValue({}).replicas)) && [dyn([oldObject.?spec.orValue({}).?topology.orValue({}).?controlPlane.orValue({}), object.?spec.orValue({}).?topology.orValue({}).?controlPlane.orValue({})])].all(m, m[0] == m[1] || m.all(side, size(side) <= 100 && side.all(k, k in ['replicas'] || m[0][?k] == m[1][?k]))) && [dyn([oldObject.?spec.orValue({}).?topology.orValue({}).?workers.orValue({}), object.?spec.orValue({}).?topology.orValue({}).?workers.orValue({})])].all(m, m[0] == m[1] || m.all(side, size(side) <= 100 && side.all(k, k in ['machineDeployments','machinePools'] || m[0][?k] == m[1][?k]))) && ['machineDeployments', 'machinePools'].all(list, [dyn([oldObject.?spec.orValue({}).?topology.orValue({}).?workers.orValue({})[?list].orValue([]), object.?spec.orValue({}).?topology.orValue({}).?workers.orValue({})[?list].orValue([])])].all(l, l[0] == l[1] || (size(l[1]) <= 100 && l[0].map(pool, pool.?name.orValue('')) == l[1].map(pool, pool.?name.orValue('')) && l[0].all(was, l[1].exists(now, was.?name == now.?name && (was == now || ((has(now.replicas) || !has(was.replicas)) && [dyn([was, now])].all(m, m[0] == m[1] || m.all(side, size(side) <= 100 && side.all(k, k in ['replicas','metadata'] || m[0][?k] == m[1][?k]))) && [dyn([was.?metadata.orValue({}), now.?metadata.orValue({})])].all(m, m[0] == m[1] || m.all(side, size(side) <= 100 && side.all(k, k in ['annotations'] || m[0][?k] == m[1][?k]))) && [dyn([was.?metadata.orValue({}).?annotations.orValue({}), now.?metadata.orValue({}).?annotations.orValue({})])].all(m, m[0] == m[1] || m.all(side, size(side) <= 100 && side.all(k, k in ['cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size','cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size'] || m[0][?k] == m[1][?k]))))))))))))
    rules:
      - {"apiGroups":["cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["CREATE","UPDATE"],"resources":["clusters"],"scope":"Namespaced"}
      - {"apiGroups":["infrastructure.cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["CREATE","UPDATE"],"resources":["awsclusters"],"scope":"Namespaced"}
      - {"apiGroups":["infrastructure.cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["CREATE","UPDATE"],"resources":["awsmachinetemplates"],"scope":"Namespaced"}
      - {"apiGroups":["controlplane.cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["CREATE","UPDATE"],"resources":["awsmanagedcontrolplanes"],"scope":"Namespaced"}
      - {"apiGroups":["infrastructure.cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["CREATE","UPDATE"],"resources":["awsmachinepools"],"scope":"Namespaced"}
      - {"apiGroups":["infrastructure.cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["CREATE","UPDATE"],"resources":["awsmanagedmachinepools"],"scope":"Namespaced"}
      - {"apiGroups":["infrastructure.cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["UPDATE"],"resources":["awsclusterroleidentities"],"scope":"Cluster"}
      - {"apiGroups":["infrastructure.cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["UPDATE"],"resources":["awsclusterstaticidentities"],"scope":"Cluster"}
  - name: scaling.capi-guard.dev
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        namespace: "capi-guard"
        name: capi-guard
        path: /validate
        port: 443
    failurePolicy: Ignore
    matchPolicy: Equivalent
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
    matchConditions:
      - name: not-exempt
        expression: >-
          !(request.userInfo.username in ["system:serviceaccount:kube-system:generic-garbage-collector","system:kube-controller-manager","system:serviceaccount:kube-system:namespace-controller"])
      - name: not-a-controller
        expression: >-
          !request.userInfo.username.matches('^system:serviceaccount:([^:]*-system|k0smotron):(capi-manager|capi-kubeadm-control-plane-manager|capi-kubeadm-bootstrap-manager|capa-controller-manager|rke2-control-plane-manager|k0smotron-controller-manager)$')
      - name: live
        expression: >-
          !has(oldObject.metadata.deletionTimestamp)
      - name: only-scaling
        expression: >-
          request.operation == 'UPDATE' && request.kind.kind in ['Cluster', 'AWSMachinePool', 'AWSManagedMachinePool'] && object.?spec != oldObject.?spec && object.metadata.?labels == oldObject.metadata.?labels && object.metadata.?finalizers == oldObject.metadata.?finalizers && [dyn([oldObject.metadata.?annotations.orValue({}), object.metadata.?annotations.orValue({})])].all(m, m[0] == m[1] || m.all(side, size(side) <= 100 && side.all(k, k in ['kubectl.kubernetes.io/last-applied-configuration','cluster.x-k8s.io/conversion-data'] || m[0][?k] == m[1][?k]))) && (request.kind.kind != 'Cluster' ? [dyn([oldObject.?spec.orValue({}), object.?spec.orValue({})])].all(m, m[0] == m[1] || m.all(side, size(side) <= 100 && side.all(k, k in ['minSize','maxSize','scaling'] || m[0][?k] == m[1][?k]))) : (object.?spec.?paused.orValue(false) == true || oldObject.?spec.?paused.orValue(false) == false) && [dyn([oldObject.?spec.orValue({}), object.?spec.orValue({})])].all(m, m[0] == m[1] || m.all(side, size(side) <= 100 && side.all(k, k in ['paused','topology'] || m[0][?k] == m[1][?k]))) && [dyn([oldObject.?spec.orValue({}).?topology.orValue({}), object.?spec.orValue({}).?topology.orValue({})])].all(m, m[0] == m[1] || m.all(side, size(side) <= 100 && side.all(k, k in ['controlPlane','workers'] || m[0][?k] == m[1][?k]))) && (has(object.?spec.orValue({}).?topology.orValue({}).?controlPlane.orValue({}).replicas) || !has(oldObject.?spec.orValue({}).?topology.orValue({}).?controlPlane.orValue({}).replicas)) && [dyn([oldObject.?spec.orValue({}).?topology.orValue({}).?controlPlane.orValue({}), object.?spec.orValue({}).?topology.orValue({}).?controlPlane.orValue({})])].all(m, m[0] == m[1] || m.all(side, size(side) <= 100 && side.all(k, k in ['replicas'] || m[0][?k] == m[1][?k]))) && [dyn([oldObject.?spec.orValue({}).?topology.orValue({}).?workers.orValue({}), object.?spec.orValue({}).?topology.orValue({}).?workers.orValue({})])].all(m, m[0] == m[1] || m.all(side, size(side) <= 100 && side.all(k, k in ['machineDeployments','machinePools'] || m[0][?k] == m[1][?k]))) && ['machineDeployments', 'machinePools'].all(list, [dyn([oldObject.?spec.orValue({}).?topology.orValue({}).?workers.orValue({})[?list].orValue([]), object.?spec.orValue({}).?topology.orValue({}).?workers.orValue({})[?list].orValue([])])].all(l, l[0] == l[1] || (size(l[1]) <= 100 && l[0].map(pool, pool.?name.orValue('')) == l[1].map(pool, pool.?name.orValue('')) && l[0].all(was, l[1].exists(now, was.?name == now.?name && (was == now || ((has(now.replicas) || !has(was.replicas)) && [dyn([was, now])].all(m, m[0] == m[1] || m.all(side, size(side) <= 100 && side.all(k, k in ['replicas','metadata'] || m[0][?k] == m[1][?k]))) && [dyn([was.?metadata.orValue({}), now.?metadata.orValue({})])].all(m, m[0] == m[1] || m.all(side, size(side) <= 100 && side.all(k, k in ['annotations'] || m[0][?k] == m[1][?k]))) && [dyn([was.?metadata.orValue({}).?annotations.orValue({}), now.?metadata.orValue({}).?annotations.orValue({})])].all(m, m[0] == m[1] || m.all(side, size(side) <= 100 && side.all(k, k in ['cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size','cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size'] || m[0][?k] == m[1][?k])))))))))))
    rules:
      - {"apiGroups":["cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["UPDATE"],"resources":["clusters"],"scope":"Namespaced"}
      - {"apiGroups":["infrastructure.cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["UPDATE"],"resources":["awsmachinepools"],"scope":"Namespaced"}
      - {"apiGroups":["infrastructure.cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["UPDATE"],"resources":["awsmanagedmachinepools"],"scope":"Namespaced"}
  - name: pool-writes.capi-guard.dev
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        namespace: "capi-guard"
        name: capi-guard
        path: /validate
        port: 443
    failurePolicy: Ignore
    matchPolicy: Equivalent
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
    matchConditions:
      - name: not-exempt
        expression: >-
          !(request.userInfo.username in ["system:serviceaccount:kube-system:generic-garbage-collector","system:kube-controller-manager","system:serviceaccount:kube-system:namespace-controller"])
      - name: not-a-controller
        expression: >-
          !request.userInfo.username.matches('^system:serviceaccount:([^:]*-system|k0smotron):(capi-manager|capi-kubeadm-control-plane-manager|capi-kubeadm-bootstrap-manager|capa-controller-manager|rke2-control-plane-manager|k0smotron-controller-manager)$')
      - name: new-or-live
        expression: >-
          request.operation != 'UPDATE' || !has(oldObject.metadata.deletionTimestamp)
      - name: spec-or-mark-changed
        expression: >-
          request.operation != 'UPDATE' || object.?spec != oldObject.?spec || object.metadata.?annotations[?'capi-guard.dev/override'] != oldObject.metadata.?annotations[?'capi-guard.dev/override'] || object.metadata.?annotations[?'capi-guard.dev/override-reason'] != oldObject.metadata.?annotations[?'capi-guard.dev/override-reason'] || (oldObject.metadata.?annotations[?'cluster.x-k8s.io/paused'].hasValue() && !object.metadata.?annotations[?'cluster.x-k8s.io/paused'].hasValue())
      - name: keeps-replicas
        expression: >-
          !(request.operation == 'UPDATE' && oldObject.?spec.?replicas.hasValue() && !object.?spec.?replicas.hasValue() && !(request.kind.kind != 'KubeadmControlPlane' && object.metadata.?annotations[?'cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size'].hasValue() && object.metadata.?annotations[?'cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size'].hasValue()) && !(request.kind.kind == 'MachinePool' && object.metadata.?annotations[?'cluster.x-k8s.io/replicas-managed-by'].orValue('false') != 'false'))
    rules:
      - {"apiGroups":["cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["CREATE","UPDATE"],"resources":["machinepools"],"scope":"Namespaced"}
      - {"apiGroups":["cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["CREATE","UPDATE"],"resources":["machinedeployments"],"scope":"Namespaced"}
      - {"apiGroups":["controlplane.cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["CREATE","UPDATE"],"resources":["kubeadmcontrolplanes"],"scope":"Namespaced"}
      - {"apiGroups":["bootstrap.cluster.x-k8s.io"],"apiVersions":["*"],"operations":["UPDATE"],"resources":["*"],"scope":"Namespaced"}
  - name: dropped-replicas.capi-guard.dev
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        namespace: "capi-guard"
        name: capi-guard
        path: /validate
        port: 443
    failurePolicy: Fail
    matchPolicy: Equivalent
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
    matchConditions:
      - name: not-exempt
        expression: >-
          !(request.userInfo.username in ["system:serviceaccount:kube-system:generic-garbage-collector","system:kube-controller-manager","system:serviceaccount:kube-system:namespace-controller"])
      - name: not-a-controller
        expression: >-
          !request.userInfo.username.matches('^system:serviceaccount:([^:]*-system|k0smotron):(capi-manager|capi-kubeadm-control-plane-manager|capi-kubeadm-bootstrap-manager|capa-controller-manager|rke2-control-plane-manager|k0smotron-controller-manager)$')
      - name: live
        expression: >-
          !has(oldObject.metadata.deletionTimestamp)
      - name: drops-replicas
        expression: >-
          request.operation == 'UPDATE' && oldObject.?spec.?replicas.hasValue() && !object.?spec.?replicas.hasValue() && !(request.kind.kind != 'KubeadmControlPlane' && object.metadata.?annotations[?'cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size'].hasValue() && object.metadata.?annotations[?'cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size'].hasValue()) && !(request.kind.kind == 'MachinePool' && object.metadata.?annotations[?'cluster.x-k8s.io/replicas-managed-by'].orValue('false') != 'false')
    rules:
      - {"apiGroups":["cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["UPDATE"],"resources":["machinepools"],"scope":"Namespaced"}
      - {"apiGroups":["cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["UPDATE"],"resources":["machinedeployments"],"scope":"Namespaced"}
      - {"apiGroups":["controlplane.cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["UPDATE"],"resources":["kubeadmcontrolplanes"],"scope":"Namespaced"}
  - name: classes.capi-guard.dev
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        namespace: "capi-guard"
        name: capi-guard
        path: /validate
        port: 443
    failurePolicy: Fail
    matchPolicy: Equivalent
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
    matchConditions:
      - name: not-exempt
        expression: >-
          !(request.userInfo.username in ["system:serviceaccount:kube-system:generic-garbage-collector","system:kube-controller-manager","system:serviceaccount:kube-system:namespace-controller"])
      - name: not-a-controller
        expression: >-
          !request.userInfo.username.matches('^system:serviceaccount:([^:]*-system|k0smotron):(capi-manager|capi-kubeadm-control-plane-manager|capi-kubeadm-bootstrap-manager|capa-controller-manager|rke2-control-plane-manager|k0smotron-controller-manager)$')
      - name: live
        expression: >-
          !has(oldObject.metadata.deletionTimestamp)
      - name: spec-or-mark-changed
        expression: >-
          request.operation != 'UPDATE' || object.?spec != oldObject.?spec || object.metadata.?annotations[?'capi-guard.dev/override'] != oldObject.metadata.?annotations[?'capi-guard.dev/override'] || object.metadata.?annotations[?'capi-guard.dev/override-reason'] != oldObject.metadata.?annotations[?'capi-guard.dev/override-reason'] || (oldObject.metadata.?annotations[?'cluster.x-k8s.io/paused'].hasValue() && !object.metadata.?annotations[?'cluster.x-k8s.io/paused'].hasValue())
    rules:
      - {"apiGroups":["cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["UPDATE"],"resources":["clusterclasses"],"scope":"Namespaced"}
  - name: account-finalizers.capi-guard.dev
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        namespace: "capi-guard"
        name: capi-guard
        path: /validate
        port: 443
    failurePolicy: Ignore
    matchPolicy: Equivalent
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
    matchConditions:
      - name: not-exempt
        expression: >-
          !(request.userInfo.username in ["system:serviceaccount:kube-system:generic-garbage-collector","system:kube-controller-manager","system:serviceaccount:kube-system:namespace-controller"])
      - name: not-a-controller
        expression: >-
          !request.userInfo.username.matches('^system:serviceaccount:([^:]*-system|k0smotron):(capi-manager|capi-kubeadm-control-plane-manager|capi-kubeadm-bootstrap-manager|capa-controller-manager|rke2-control-plane-manager|k0smotron-controller-manager)$')
      - name: by-a-service-account
        expression: >-
          request.userInfo.username.startsWith('system:serviceaccount:')
      - name: forced
        expression: >-
          has(oldObject.metadata.deletionTimestamp) && object.metadata.?finalizers != oldObject.metadata.?finalizers
    rules:
      - {"apiGroups":["cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["UPDATE"],"resources":["clusters"],"scope":"Namespaced"}
      - {"apiGroups":["infrastructure.cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["UPDATE"],"resources":["awsclusters"],"scope":"Namespaced"}
      - {"apiGroups":["controlplane.cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["UPDATE"],"resources":["awsmanagedcontrolplanes"],"scope":"Namespaced"}
      - {"apiGroups":["infrastructure.cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["UPDATE"],"resources":["awsmachinepools"],"scope":"Namespaced"}
      - {"apiGroups":["infrastructure.cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["UPDATE"],"resources":["awsmanagedmachinepools"],"scope":"Namespaced"}
  - name: cluster-deletes.capi-guard.dev
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        namespace: "capi-guard"
        name: capi-guard
        path: /validate
        port: 443
    failurePolicy: Fail
    matchPolicy: Equivalent
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
    matchConditions:
      - name: not-exempt
        expression: >-
          !(request.userInfo.username in ["system:serviceaccount:kube-system:namespace-controller"])
    rules:
      - {"apiGroups":["cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["DELETE"],"resources":["clusters"],"scope":"Namespaced"}
  - name: ordered-deletes.capi-guard.dev
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        namespace: "capi-guard"
        name: capi-guard
        path: /validate
        port: 443
    failurePolicy: Fail
    matchPolicy: Equivalent
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
    matchConditions:
      - name: not-a-controller
        expression: >-
          !request.userInfo.username.matches('^system:serviceaccount:([^:]*-system|k0smotron):(capi-manager|capi-kubeadm-control-plane-manager|capi-kubeadm-bootstrap-manager|capa-controller-manager|rke2-control-plane-manager|k0smotron-controller-manager)$')
      - name: live
        expression: >-
          !has(oldObject.metadata.deletionTimestamp)
    rules:
      - {"apiGroups":["infrastructure.cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["DELETE"],"resources":["awsclusters"],"scope":"Namespaced"}
      - {"apiGroups":["controlplane.cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["DELETE"],"resources":["awsmanagedcontrolplanes"],"scope":"Namespaced"}
      - {"apiGroups":["infrastructure.cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["DELETE"],"resources":["awsmanagedclusters"],"scope":"Namespaced"}
      - {"apiGroups":["controlplane.cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["DELETE"],"resources":["kubeadmcontrolplanes"],"scope":"Namespaced"}
  - name: other-deletes.capi-guard.dev
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        namespace: "capi-guard"
        name: capi-guard
        path: /validate
        port: 443
    failurePolicy: Fail
    matchPolicy: Equivalent
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
    matchConditions:
      - name: not-exempt
        expression: >-
          !(request.userInfo.username in ["system:serviceaccount:kube-system:generic-garbage-collector","system:kube-controller-manager","system:serviceaccount:kube-system:namespace-controller"])
      - name: not-a-controller
        expression: >-
          !request.userInfo.username.matches('^system:serviceaccount:([^:]*-system|k0smotron):(capi-manager|capi-kubeadm-control-plane-manager|capi-kubeadm-bootstrap-manager|capa-controller-manager|rke2-control-plane-manager|k0smotron-controller-manager)$')
      - name: live
        expression: >-
          !has(oldObject.metadata.deletionTimestamp)
    rules:
      - {"apiGroups":["infrastructure.cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["DELETE"],"resources":["awsmachinetemplates"],"scope":"Namespaced"}
      - {"apiGroups":["infrastructure.cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["DELETE"],"resources":["awsmachinepools"],"scope":"Namespaced"}
      - {"apiGroups":["infrastructure.cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["DELETE"],"resources":["awsmanagedmachinepools"],"scope":"Namespaced"}
      - {"apiGroups":["cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["DELETE"],"resources":["machinedeployments"],"scope":"Namespaced"}
      - {"apiGroups":["cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["DELETE"],"resources":["machinepools"],"scope":"Namespaced"}
      - {"apiGroups":["infrastructure.cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["DELETE"],"resources":["awsclustercontrolleridentities"],"scope":"Cluster"}
      - {"apiGroups":["infrastructure.cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["DELETE"],"resources":["awsclusterroleidentities"],"scope":"Cluster"}
      - {"apiGroups":["infrastructure.cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["DELETE"],"resources":["awsclusterstaticidentities"],"scope":"Cluster"}
  - name: provider-deletes.capi-guard.dev
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        namespace: "capi-guard"
        name: capi-guard
        path: /validate
        port: 443
    failurePolicy: Ignore
    matchPolicy: Equivalent
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
    matchConditions:
      - name: not-a-controller
        expression: >-
          !request.userInfo.username.matches('^system:serviceaccount:([^:]*-system|k0smotron):(capi-manager|capi-kubeadm-control-plane-manager|capi-kubeadm-bootstrap-manager|capa-controller-manager|rke2-control-plane-manager|k0smotron-controller-manager)$')
      - name: live
        expression: >-
          !has(oldObject.metadata.deletionTimestamp)
      - name: not-hooked-elsewhere
        expression: >-
          request.kind.group == 'bootstrap.cluster.x-k8s.io' ? request.kind.kind.endsWith('Template') : !(request.kind.kind in ['KubeadmControlPlane', 'AWSManagedControlPlane'])
    rules:
      - {"apiGroups":["infrastructure.cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["DELETE"],"resources":["rosaclusters"],"scope":"Namespaced"}
      - {"apiGroups":["controlplane.cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["DELETE"],"resources":["rosacontrolplanes"],"scope":"Namespaced"}
      - {"apiGroups":["controlplane.cluster.x-k8s.io"],"apiVersions":["*"],"operations":["DELETE"],"resources":["*"],"scope":"Namespaced"}
      - {"apiGroups":["infrastructure.cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["DELETE"],"resources":["awsclustertemplates"],"scope":"Namespaced"}
      - {"apiGroups":["infrastructure.cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["DELETE"],"resources":["awsmanagedclustertemplates"],"scope":"Namespaced"}
      - {"apiGroups":["bootstrap.cluster.x-k8s.io"],"apiVersions":["*"],"operations":["DELETE"],"resources":["*"],"scope":"Namespaced"}
  - name: machine-deletes.capi-guard.dev
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        namespace: "capi-guard"
        name: capi-guard
        path: /validate
        port: 443
    failurePolicy: Fail
    matchPolicy: Equivalent
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
    matchConditions:
      - name: not-exempt
        expression: >-
          !(request.userInfo.username in ["system:serviceaccount:kube-system:generic-garbage-collector","system:kube-controller-manager","system:serviceaccount:kube-system:namespace-controller"])
      - name: not-a-controller
        expression: >-
          !request.userInfo.username.matches('^system:serviceaccount:([^:]*-system|k0smotron):(capi-manager|capi-kubeadm-control-plane-manager|capi-kubeadm-bootstrap-manager|capa-controller-manager|rke2-control-plane-manager|k0smotron-controller-manager)$')
      - name: live
        expression: >-
          !has(oldObject.metadata.deletionTimestamp)
      - name: by-no-provider
        expression: >-
          !(request.userInfo.username.startsWith('system:serviceaccount:') && (request.userInfo.username.matches('^system:serviceaccount:[^:]*:(capi-manager|capi-kubeadm-control-plane-manager|capi-kubeadm-bootstrap-manager|capa-controller-manager|rke2-control-plane-manager|k0smotron-controller-manager)$') || !(has(oldObject.metadata.ownerReferences) ? oldObject.metadata.ownerReferences.exists(owner, owner.kind == 'KubeadmControlPlane') : oldObject.?spec.?bootstrap.?configRef.?kind.orValue('') == 'KubeadmConfig')))
      - name: not-a-worker
        expression: >-
          request.kind.kind != 'Machine' || oldObject.metadata.?labels[?'cluster.x-k8s.io/control-plane'].hasValue()
    rules:
      - {"apiGroups":["infrastructure.cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["DELETE"],"resources":["awsmachines"],"scope":"Namespaced"}
      - {"apiGroups":["cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["DELETE"],"resources":["machines"],"scope":"Namespaced"}
  - name: account-machine-deletes.capi-guard.dev
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        namespace: "capi-guard"
        name: capi-guard
        path: /validate
        port: 443
    failurePolicy: Ignore
    matchPolicy: Equivalent
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
    matchConditions:
      - name: not-exempt
        expression: >-
          !(request.userInfo.username in ["system:serviceaccount:kube-system:generic-garbage-collector","system:kube-controller-manager","system:serviceaccount:kube-system:namespace-controller"])
      - name: not-a-controller
        expression: >-
          !request.userInfo.username.matches('^system:serviceaccount:([^:]*-system|k0smotron):(capi-manager|capi-kubeadm-control-plane-manager|capi-kubeadm-bootstrap-manager|capa-controller-manager|rke2-control-plane-manager|k0smotron-controller-manager)$')
      - name: live
        expression: >-
          !has(oldObject.metadata.deletionTimestamp)
      - name: maybe-by-a-provider
        expression: >-
          request.userInfo.username.startsWith('system:serviceaccount:') && (request.userInfo.username.matches('^system:serviceaccount:[^:]*:(capi-manager|capi-kubeadm-control-plane-manager|capi-kubeadm-bootstrap-manager|capa-controller-manager|rke2-control-plane-manager|k0smotron-controller-manager)$') || !(has(oldObject.metadata.ownerReferences) ? oldObject.metadata.ownerReferences.exists(owner, owner.kind == 'KubeadmControlPlane') : oldObject.?spec.?bootstrap.?configRef.?kind.orValue('') == 'KubeadmConfig'))
      - name: not-a-worker
        expression: >-
          request.kind.kind != 'Machine' || oldObject.metadata.?labels[?'cluster.x-k8s.io/control-plane'].hasValue()
    rules:
      - {"apiGroups":["infrastructure.cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["DELETE"],"resources":["awsmachines"],"scope":"Namespaced"}
      - {"apiGroups":["cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["DELETE"],"resources":["machines"],"scope":"Namespaced"}
  - name: helm-creates.capi-guard.dev
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        namespace: "capi-guard"
        name: capi-guard
        path: /validate
        port: 443
    failurePolicy: Fail
    matchPolicy: Equivalent
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
    matchConditions:
      - name: not-exempt
        expression: >-
          !(request.userInfo.username in ["system:serviceaccount:kube-system:generic-garbage-collector","system:kube-controller-manager","system:serviceaccount:kube-system:namespace-controller"])
      - name: not-a-controller
        expression: >-
          !request.userInfo.username.matches('^system:serviceaccount:([^:]*-system|k0smotron):(capi-manager|capi-kubeadm-control-plane-manager|capi-kubeadm-bootstrap-manager|capa-controller-manager|rke2-control-plane-manager|k0smotron-controller-manager)$')
      - name: helm-owned
        expression: >-
          object.metadata.?annotations[?'meta.helm.sh/release-name'].hasValue() && object.metadata.?annotations[?'helm.sh/resource-policy'].orValue('') != 'keep'
    rules:
      - {"apiGroups":["infrastructure.cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["CREATE"],"resources":["awsmanagedclusters"],"scope":"Namespaced"}
  - name: namespaces.capi-guard.dev
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        namespace: "capi-guard"
        name: capi-guard
        path: /validate
        port: 443
    failurePolicy: Fail
    matchPolicy: Equivalent
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
    matchConditions:
      - name: not-exempt
        expression: >-
          !(request.userInfo.username in ["system:serviceaccount:kube-system:generic-garbage-collector","system:kube-controller-manager","system:serviceaccount:kube-system:namespace-controller"])
      - name: guarded
        expression: >-
          !(oldObject.metadata.name in ["kube-system","kube-public","kube-node-lease","capi-guard"])
      - name: not-a-controller
        expression: >-
          !request.userInfo.username.matches('^system:serviceaccount:([^:]*-system|k0smotron):(capi-manager|capi-kubeadm-control-plane-manager|capi-kubeadm-bootstrap-manager|capa-controller-manager|rke2-control-plane-manager|k0smotron-controller-manager)$')
      - name: live
        expression: >-
          !has(oldObject.metadata.deletionTimestamp)
    rules:
      - {"apiGroups":[""],"apiVersions":["v1"],"operations":["DELETE"],"resources":["namespaces"],"scope":"Cluster"}
  - name: crds.capi-guard.dev
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        namespace: "capi-guard"
        name: capi-guard
        path: /validate
        port: 443
    failurePolicy: Fail
    matchPolicy: Equivalent
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
    matchConditions:
      - name: not-exempt
        expression: >-
          !(request.userInfo.username in ["system:serviceaccount:kube-system:generic-garbage-collector","system:kube-controller-manager","system:serviceaccount:kube-system:namespace-controller"])
      - name: guarded
        expression: >-
          oldObject.metadata.name.endsWith('.cluster.x-k8s.io') || oldObject.metadata.name in []
      - name: not-a-controller
        expression: >-
          !request.userInfo.username.matches('^system:serviceaccount:([^:]*-system|k0smotron):(capi-manager|capi-kubeadm-control-plane-manager|capi-kubeadm-bootstrap-manager|capa-controller-manager|rke2-control-plane-manager|k0smotron-controller-manager)$')
      - name: live
        expression: >-
          !has(oldObject.metadata.deletionTimestamp)
    rules:
      - {"apiGroups":["apiextensions.k8s.io"],"apiVersions":["v1"],"operations":["DELETE"],"resources":["customresourcedefinitions"],"scope":"Cluster"}
  - name: other-crds.capi-guard.dev
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        namespace: "capi-guard"
        name: capi-guard
        path: /validate
        port: 443
    failurePolicy: Ignore
    matchPolicy: Equivalent
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
    matchConditions:
      - name: not-exempt
        expression: >-
          !(request.userInfo.username in ["system:serviceaccount:kube-system:generic-garbage-collector","system:kube-controller-manager","system:serviceaccount:kube-system:namespace-controller"])
      - name: guarded
        expression: >-
          !(oldObject.metadata.name.endsWith('.cluster.x-k8s.io') || oldObject.metadata.name in [])
      - name: not-a-controller
        expression: >-
          !request.userInfo.username.matches('^system:serviceaccount:([^:]*-system|k0smotron):(capi-manager|capi-kubeadm-control-plane-manager|capi-kubeadm-bootstrap-manager|capa-controller-manager|rke2-control-plane-manager|k0smotron-controller-manager)$')
      - name: live
        expression: >-
          !has(oldObject.metadata.deletionTimestamp)
    rules:
      - {"apiGroups":["apiextensions.k8s.io"],"apiVersions":["v1"],"operations":["DELETE"],"resources":["customresourcedefinitions"],"scope":"Cluster"}
  - name: installation.capi-guard.dev
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        namespace: "capi-guard"
        name: capi-guard
        path: /validate
        port: 443
    failurePolicy: Ignore
    matchPolicy: Equivalent
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: "capi-guard"}
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
    matchConditions:
      - name: not-exempt
        expression: >-
          !(request.userInfo.username in ["system:serviceaccount:kube-system:generic-garbage-collector","system:kube-controller-manager","system:serviceaccount:kube-system:namespace-controller"])
      - name: not-a-controller
        expression: >-
          !request.userInfo.username.matches('^system:serviceaccount:([^:]*-system|k0smotron):(capi-manager|capi-kubeadm-control-plane-manager|capi-kubeadm-bootstrap-manager|capa-controller-manager|rke2-control-plane-manager|k0smotron-controller-manager)$')
      - name: own-object
        expression: >-
          request.kind.kind != 'ConfigMap' || (request.operation == 'CREATE' ? object : oldObject).metadata.?name.orValue('') == 'capi-guard'
    rules:
      - {"apiGroups":[""],"apiVersions":["v1"],"operations":["CREATE","DELETE","UPDATE"],"resources":["configmaps"],"scope":"Namespaced"}
      - {"apiGroups":[""],"apiVersions":["v1"],"operations":["DELETE"],"resources":["namespaces"],"scope":"Cluster"}
  - name: overrides.capi-guard.dev
    admissionReviewVersions: [v1]
    clientConfig:
      service:
        namespace: "capi-guard"
        name: capi-guard
        path: /validate
        port: 443
    failurePolicy: Ignore
    matchPolicy: Equivalent
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
    matchConditions:
      - name: not-exempt
        expression: >-
          !(request.userInfo.username in ["system:serviceaccount:kube-system:generic-garbage-collector","system:kube-controller-manager","system:serviceaccount:kube-system:namespace-controller"])
      - name: not-a-controller
        expression: >-
          !request.userInfo.username.matches('^system:serviceaccount:([^:]*-system|k0smotron):(capi-manager|capi-kubeadm-control-plane-manager|capi-kubeadm-bootstrap-manager|capa-controller-manager|rke2-control-plane-manager|k0smotron-controller-manager)$')
      - name: override-changed
        expression: >-
          object.metadata.?annotations[?'capi-guard.dev/override'] != oldObject.metadata.?annotations[?'capi-guard.dev/override'] || object.metadata.?annotations[?'capi-guard.dev/override-reason'] != oldObject.metadata.?annotations[?'capi-guard.dev/override-reason']
      - name: not-a-worker
        expression: >-
          request.kind.kind != 'Machine' || oldObject.metadata.?labels[?'cluster.x-k8s.io/control-plane'].hasValue()
      - name: not-hooked-elsewhere
        expression: >-
          request.kind.group == 'bootstrap.cluster.x-k8s.io' ? request.kind.kind.endsWith('Template') : !(request.kind.kind in ['KubeadmControlPlane', 'AWSManagedControlPlane'])
    rules:
      - {"apiGroups":["infrastructure.cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["UPDATE"],"resources":["awsmanagedclusters"],"scope":"Namespaced"}
      - {"apiGroups":["infrastructure.cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["UPDATE"],"resources":["rosaclusters"],"scope":"Namespaced"}
      - {"apiGroups":["controlplane.cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["UPDATE"],"resources":["rosacontrolplanes"],"scope":"Namespaced"}
      - {"apiGroups":["infrastructure.cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["UPDATE"],"resources":["awsmachines"],"scope":"Namespaced"}
      - {"apiGroups":["controlplane.cluster.x-k8s.io"],"apiVersions":["*"],"operations":["UPDATE"],"resources":["*"],"scope":"Namespaced"}
      - {"apiGroups":["infrastructure.cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["UPDATE"],"resources":["awsclustertemplates"],"scope":"Namespaced"}
      - {"apiGroups":["infrastructure.cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["UPDATE"],"resources":["awsmanagedclustertemplates"],"scope":"Namespaced"}
      - {"apiGroups":["infrastructure.cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["UPDATE"],"resources":["awsclustercontrolleridentities"],"scope":"Cluster"}
      - {"apiGroups":[""],"apiVersions":["v1"],"operations":["UPDATE"],"resources":["namespaces"],"scope":"Cluster"}
      - {"apiGroups":["apiextensions.k8s.io"],"apiVersions":["v1"],"operations":["UPDATE"],"resources":["customresourcedefinitions"],"scope":"Cluster"}
      - {"apiGroups":["cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["UPDATE"],"resources":["machines"],"scope":"Namespaced"}
      - {"apiGroups":["cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["UPDATE"],"resources":["machinesets"],"scope":"Namespaced"}
      - {"apiGroups":["infrastructure.cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["UPDATE"],"resources":["rosamachinepools"],"scope":"Namespaced"}
      - {"apiGroups":["infrastructure.cluster.x-k8s.io"],"apiVersions":["v1beta1","v1beta2"],"operations":["UPDATE"],"resources":["awsfargateprofiles"],"scope":"Namespaced"}
