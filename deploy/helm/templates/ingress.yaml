{{- if .Values.ingress.enabled }}
{{- $host := (urlParse .Values.publicUrl).hostname | lower }}
{{- if regexMatch "^(localhost|[0-9.]+|.*:.*)$" $host }}
{{- fail "An Ingress needs a host name. Set publicUrl, as in https://memory.example.com." }}
{{- end }}
{{- if and .Values.ingress.tlsSecretName (hasPrefix "http://" .Values.publicUrl) }}
{{- fail "With ingress.tlsSecretName, publicUrl must begin with https://." }}
{{- end -}}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ include "awareness.name" . }}
  labels:
    {{- include "awareness.labels" (merge (dict "role" "web") .) | nindent 4 }}
  {{- with .Values.ingress.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .Values.ingress.tlsSecretName }}
  tls:
    - hosts: [{{ quote $host }}]
      secretName: {{ quote . }}
  {{- end }}
  rules:
    - host: {{ quote $host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ include "awareness.name" . }}
                port: {name: http}
{{- end }}
