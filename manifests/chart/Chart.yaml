apiVersion: v2
name: capi-guard
description: An admission webhook that guards the lifecycle of Cluster API clusters on AWS
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
