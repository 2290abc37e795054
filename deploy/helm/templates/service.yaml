{{- $web := merge (dict "role" "web") . -}}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "awareness.name" . }}
  labels:
    {{- include "awareness.labels" $web | nindent 4 }}
  {{- with .Values.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "awareness.selector" $web | nindent 4 }}
  ports:
    - {name: http, port: {{ .Values.service.port }}, targetPort: http}
