apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Values.appName }}-migrate
  labels: {{- include "service.labels" . | nindent 4 }}
  annotations:
    argocd.argoproj.io/hook: Sync
spec:
  backoffLimit: 2
  template:
    spec:
      restartPolicy: Never
      {{- include "service.pod" . | nindent 6 }}
      containers:
        - name: migrate
          args: [migrate]
          {{- include "service.container" . | nindent 10 }}
