apiVersion: v2
name: cluster
description: A small kubeadm cluster on AWS, laid out so that Helm can change and delete it
version: 0.1.0
