{{- define "service.selector" -}}
app.kubernetes.io/name: {{ .Values.appName }}
app.kubernetes.io/component: web
{{- end }}

{{- define "service.labels" -}}
app.kubernetes.io/name: {{ .Values.appName }}
app.kubernetes.io/version: {{ .Values.release.image.tag | quote }}
example.com/team: {{ required "set team to the owning team" .Values.team }}
{{- end }}

{{- define "service.pod" -}}
serviceAccountName: {{ .Values.appName }}
securityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
{{- end }}

{{- define "service.container" -}}
image: {{ printf "%s:%v" .Values.release.image.repository .Values.release.image.tag | quote }}
envFrom:
  - configMapRef:
      name: {{ .Values.appName }}
securityContext: {{- toYaml .Values.securityContext | nindent 2 }}
resources: {{- toYaml .Values.resources | nindent 2 }}
{{- end }}
