{{- $beat := merge (dict "role" "beat" "graceSeconds" 10) . -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "awareness.metadata" $beat | nindent 2 }}
spec:
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      {{- include "awareness.selector" $beat | nindent 6 }}
  template:
    {{- include "awareness.pod" $beat | nindent 4 }}
          command: [awareness, beat]
          {{- include "awareness.pulseProbes" . | nindent 10 }}
