# An overlay's `images` also sets this annotation of its policy, which tells the running Pods that another image is coming.
images:
  - kind: ConfigMap
    path: metadata/annotations/capi-guard.dev\/image
