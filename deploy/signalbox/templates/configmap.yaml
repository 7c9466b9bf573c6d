apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "signalbox.metadata" . | nindent 2 }}
data:
  signalbox.yaml: |
    {{- toYaml .Values.config | nindent 4 }}
