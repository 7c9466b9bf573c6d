{{- define "signalbox.name" -}}
{{- ternary .Release.Name (printf "%s-signalbox" .Release.Name) (contains "signalbox" .Release.Name) | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{- define "signalbox.selector" -}}
app.kubernetes.io/name: signalbox
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "signalbox.labels" -}}
{{ include "signalbox.selector" . }}
app.kubernetes.io/version: {{ .Values.image.tag | default .Chart.AppVersion | toString | splitList "@" | first | trunc 63 | trimAll "-_." | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "signalbox.metadata" -}}
name: {{ include "signalbox.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "signalbox.labels" . | nindent 2 }}
{{- end }}

{{- define "signalbox.image" -}}
{{- if .Values.image.digest -}}
{{ .Values.image.repository }}@{{ .Values.image.digest }}
{{- else -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}
{{- end }}
