{{- range $role, $values := pick .Values "web" "worker" }}
{{- if $values.disruptionBudget.enabled }}
{{- $pods := merge (dict "role" $role) $ }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "awareness.metadata" $pods | nindent 2 }}
spec:
  maxUnavailable: {{ $values.disruptionBudget.maxUnavailable }}
  selector:
    matchLabels:
      {{- include "awareness.selector" $pods | nindent 6 }}
{{- end }}
{{- end }}
