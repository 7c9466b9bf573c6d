apiVersion: v2
name: signalbox
description: A release gatekeeper for GitOps teams on GitHub
type: application
version: 0.1.0
appVersion: 0.0.0-dev
