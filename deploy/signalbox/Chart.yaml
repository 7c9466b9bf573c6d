apiVersion: v2
name: signalbox
description: A release gatekeeper for GitOps teams on GitHub
type: application
version: 0.1.0
appVersion: 0.0.0-dev
# The pod's preStop hook is a sleep.
kubeVersion: ">=1.30.0-0"
