{{/* A Service's name begins with a letter and has no dot. With a role, it must fit 63 characters. */}}
{{- define "awareness.name" -}}
{{- $name := .Release.Name }}
{{- if not (hasPrefix .Chart.Name $name) }}
{{- $name = printf "%s-%s" .Chart.Name $name }}
{{- end }}
{{- $name | replace "." "-" | trunc 55 | trimAll "-" }}
{{- end }}

{{/* These take the chart's context with a `role` added: web, worker, beat or migrate. */}}

{{- define "awareness.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/component: {{ .role }}
{{- end }}

{{- define "awareness.labels" -}}
{{ include "awareness.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end }}

{{- define "awareness.metadata" -}}
name: {{ include "awareness.name" . }}-{{ .role }}
labels:
  {{- include "awareness.labels" . | nindent 2 }}
{{- end }}
