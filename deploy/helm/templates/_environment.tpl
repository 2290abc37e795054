{{/*
The variables stand in each pod, and not in a ConfigMap. So the migration has them before anything
else is installed, and a change to one replaces the pods.
*/}}
{{- define "awareness.environment" -}}
{{- $plain := dict
  "AWARENESS_PUBLIC_URL" .Values.publicUrl
  "AWARENESS_DATA_DIR" "/data/state"
  "AWARENESS_CACHE_DIR" "/cache"
  "HOME" "/data"
  "TMPDIR" "/tmp"
}}
{{- if has .role (list "worker" "beat") }}
  {{- $_ := set $plain "AWARENESS_PULSE_FILE" "/tmp/pulse" }}
{{- end }}
{{- if .Values.ingress.enabled }}
  {{- $_ := set $plain "AWARENESS_TRUSTED_PROXIES" 1 }}
{{- end }}
{{- range $name, $value := .Values.settings }}
  {{- if regexMatch "(DATABASE_URL|REDIS_URL|EMAIL_URL|_KEYS?|_SECRET|_TOKEN|PASSWORD)$" $name }}
    {{- fail (printf "settings.%s is a secret. Put it in the Secret that existingSecret names, or refer to it in secretSettings." $name) }}
  {{- else if eq $name "AWARENESS_PUBLIC_URL" }}
    {{- fail "Set publicUrl instead of settings.AWARENESS_PUBLIC_URL." }}
  {{- else if not (kindIs "invalid" $value) }}
    {{- $_ := set $plain $name $value }}
  {{- end }}
{{- end }}

{{- /* Named one by one, so that a pod does not start without them. */}}
{{- $secret := deepCopy (.Values.secretSettings | default dict) }}
{{- range $name := list "AWARENESS_DATABASE_URL" "AWARENESS_REDIS_URL" "AWARENESS_SECRET_KEY" }}
  {{- if not (hasKey $secret $name) }}
    {{- $from := required (printf "Set existingSecret or secretSettings.%s." $name) $.Values.existingSecret }}
    {{- $_ := set $secret $name (dict "name" $from "key" $name) }}
  {{- end }}
{{- end -}}

env:
  {{- range $name, $value := $plain }}
  {{- if not (hasKey $secret $name) }}
  - name: {{ $name | quote }}
    {{- /* Kubernetes would expand $(NAME). */}}
    value: {{ include "awareness.text" (list $value) | replace "$" "$$" | quote }}
  {{- end }}
  {{- end }}
  {{- range $name, $reference := $secret }}
  - name: {{ $name | quote }}
    valueFrom:
      secretKeyRef: {{ toJson $reference }}
  {{- end }}
{{- with .Values.existingSecret }}
envFrom:
  - secretRef:
      name: {{ quote . }}
{{- end }}
{{- end }}

{{/* A setting as text. A number goes by way of JSON, since Helm would print a million as 1e+06. */}}
{{- define "awareness.text" -}}
{{- $value := first . }}
{{- if kindIs "string" $value }}{{ $value }}
{{- else if kindIs "slice" $value }}{{ join "," $value }}
{{- else }}{{ toJson $value }}
{{- end }}
{{- end }}
