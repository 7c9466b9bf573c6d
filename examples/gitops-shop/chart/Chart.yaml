apiVersion: v2
name: web-service
description: A web service with its database migration
version: 1.4.0
kubeVersion: ">=1.27.0-0"
