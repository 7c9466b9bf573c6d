apiVersion: v1
kind: Namespace
metadata:
  name: {{ .Release.Namespace }}
  labels: {{- toYaml .Values.namespace.labels | nindent 4 }}
