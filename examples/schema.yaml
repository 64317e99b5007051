# A made-up CRD with a few of an AWSCluster's fields, for the example of `check --crds`. Use your providers' own CRDs.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: awsclusters.infrastructure.cluster.x-k8s.io
spec:
  group: infrastructure.cluster.x-k8s.io
  names: {kind: AWSCluster, plural: awsclusters}
  scope: Namespaced
  versions:
    - name: v1beta2
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                region: {type: string}
                network:
                  type: object
                  properties:
                    vpc:
                      type: object
                      properties:
                        id: {type: string}
                        cidrBlock: {type: string}
