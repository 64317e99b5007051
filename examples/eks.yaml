# A small EKS cluster with one node group. Its blank VPC id is what many generators write.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: demo-eks
spec:
  controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: AWSManagedControlPlane, name: demo-eks-control-plane}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSManagedCluster, name: demo-eks}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSManagedCluster
metadata:
  name: demo-eks
spec: {}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: AWSManagedControlPlane
metadata:
  name: demo-eks-control-plane
spec:
  region: us-east-1
  version: v1.33.4
  identityRef: {kind: AWSClusterRoleIdentity, name: demo-eks}
  network:
    vpc: {id: ""}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachinePool
metadata:
  name: demo-eks-nodes
spec:
  clusterName: demo-eks
  replicas: 2
  template:
    spec:
      clusterName: demo-eks
      bootstrap: {dataSecretName: ""}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSManagedMachinePool, name: demo-eks-nodes}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSManagedMachinePool
metadata:
  name: demo-eks-nodes
spec:
  amiType: AL2023_x86_64_STANDARD
  instanceType: m5.large
  scaling: {minSize: 1, maxSize: 4}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSClusterRoleIdentity
metadata:
  name: demo-eks
spec:
  roleARN: arn:aws:iam::111122223333:role/capa
  sourceIdentityRef: {kind: AWSClusterControllerIdentity, name: default}
  allowedNamespaces: {list: [default]}
