apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Values.appName }}
  labels: {{- include "service.labels" . | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "service.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "service.selector" . | nindent 8 }}
      annotations:
        checksum/settings: {{ toJson .Values.settings | sha256sum }}
    spec:
      {{- include "service.pod" . | nindent 6 }}
      containers:
        - name: web
          {{- include "service.container" . | nindent 10 }}
          ports:
            - name: http
              containerPort: {{ .Values.port }}
          readinessProbe:
            httpGet: {path: /ready, port: http}
