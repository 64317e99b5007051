# Edits of a valid object, with the field that strict validation refuses. A live test gives each to kube-apiserver too.
crd:
  apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: widgets.example.com}
  spec:
    group: example.com
    names: {kind: Widget, plural: widgets}
    scope: Namespaced
    versions:
      - {name: v0, served: false, storage: false, schema: {openAPIV3Schema: {type: object}}}
      - name: v1
        served: true
        storage: true
        schema:
          openAPIV3Schema:
            type: object
            properties:
              spec:
                type: object
                required: [size, tier]
                properties:
                  size: {type: integer, format: int32, minimum: 1}
                  tier: {type: string, enum: [gold, tin], default: tin}
                  code: {type: string, pattern: '^[[:alpha:]]\d+$', maxLength: 4}
                  port: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}
                  after: {type: string, format: date-time}
                  ratio: {type: number, maximum: 1, exclusiveMaximum: true}
                  limits: {type: object, default: {cpu: 1}, required: [cpu], properties: {cpu: {type: integer}}}
                  tags: {type: object, additionalProperties: {type: string}}
                  free: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {count: {type: integer}}}
                  network: {type: object, minProperties: 1, properties: {vpc: {type: object, properties: {id: {type: string}}}, cni: {type: object}}}
                  zones: {type: array, x-kubernetes-list-type: set, items: {type: string}}
                  rules:
                    type: array
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys: [name]
                    items: {type: object, required: [name], properties: {name: {type: string}, note: {type: string}}}
valid: {apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {size: 1}}
cases:
  - {edit: {spec: {code: a12, port: http, after: "2030-01-01T00:00:00Z", ratio: 0, tags: {a: b}, zones: [a, b]}}}
  - {edit: {spec: {port: 80, free: {any: {thing: [1]}}, rules: [{name: a, note: null}, {name: b, nite: null}]}}}
  - {edit: {spec: {size: 2.0, limits: null}}}
  - {edit: {spec: {size: 3000000000}}}
  - {edit: {spec: {szie: 1}}, field: spec.szie, says: 'Did you mean \"size\"?'}
  - {edit: {spec: {size: null, Size: 1}}, field: spec.Size}
  - {edit: {spec: {network: {cni: {vpc: {id: a}}}}}, field: spec.network.cni.vpc, says: the schema has spec.network.vpc}
  - {edit: {spec: {vpc: {id: a}}}, field: spec.vpc, says: the schema has spec.network.vpc}
  - {edit: {spec: {rules: [{name: a, nite: b}]}}, field: "spec.rules[0].nite"}
  - {edit: {metadata: {lables: {a: b}}}, field: metadata.lables, says: labels}
  - {edit: {metadata: {labels: {a: 1}}}, field: metadata.labels.a}
  - {edit: {spek: {}}, field: spek}
  - {edit: {apiVersion: example.com/v0}, field: apiVersion, says: "It serves these: v1."}
  - {edit: {spec: {size: null}}, field: spec.size, says: is required}
  - {edit: {spec: {size: "1"}}, field: spec.size, says: without quotes}
  - {edit: {spec: {size: 0}}, field: spec.size, says: is below 1}
  - {edit: {spec: {size: 1.5}}, field: spec.size}
  - {edit: {spec: {tier: secret}}, field: spec.tier, says: gold}
  - {edit: {spec: {code: "12"}}, field: spec.code, says: pattern}
  - {edit: {spec: {code: a1234}}, field: spec.code, says: more than 4 characters}
  - {edit: {spec: {port: true}}, field: spec.port}
  - {edit: {spec: {after: secret}}, field: spec.after}
  - {edit: {spec: {ratio: 1}}, field: spec.ratio}
  - {edit: {spec: {tags: {"a/b": 1}}}, field: 'spec.tags["a/b"]', says: in quotes}
  - {edit: {spec: {tags: [a]}}, field: spec.tags, says: "is a list, but must be a map"}
  - {edit: {spec: {free: {count: secret}}}, field: spec.free.count}
  - {edit: {spec: {network: {}}}, field: spec.network, says: is empty}
  - {edit: {spec: {zones: {a: b}}}, field: spec.zones}
  - {edit: {spec: {zones: [a, a]}}, field: "spec.zones[1]"}
  - {edit: {spec: {rules: [{name: a}, {name: a, note: b}]}}, field: "spec.rules[1]", says: same name}
