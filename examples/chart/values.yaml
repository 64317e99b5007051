protected: false
region: us-east-1
controlPlane:
  instanceType: t3.large
workers:
  enabled: true
  replicas: 2
  instanceType: m5.large
