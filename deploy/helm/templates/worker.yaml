{{- $worker := merge (dict "role" "worker" "graceSeconds" 60) . -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "awareness.metadata" $worker | nindent 2 }}
spec:
  {{- if not .Values.worker.autoscaling.enabled }}
  replicas: {{ .Values.worker.replicas }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "awareness.selector" $worker | nindent 6 }}
  template:
    {{- include "awareness.pod" $worker | nindent 4 }}
          command: [awareness, worker]
          {{- include "awareness.pulseProbes" . | nindent 10 }}
