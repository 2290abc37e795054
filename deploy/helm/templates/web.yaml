{{- $web := merge (dict "role" "web" "graceSeconds" 30) . -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "awareness.metadata" $web | nindent 2 }}
spec:
  {{- if not .Values.web.autoscaling.enabled }}
  replicas: {{ .Values.web.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- include "awareness.selector" $web | nindent 6 }}
  template:
    {{- include "awareness.pod" $web | nindent 4 }}
          command: [awareness, web, --host, {{ quote .Values.web.host }}, --port, "8000"]
          ports:
            - {name: http, containerPort: 8000}
          # The kubelet asks by plain HTTP, with the pod's address as Host. These paths allow both.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 150
          # It does not ask Postgres, so an outage restarts nothing.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          # A pod stays in the Service for a minute without Postgres. So during a failover clients
          # get a 503 that tells them when to retry, and are served the moment that it is over.
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 12
          lifecycle:
            # SIGTERM closes the port at once, and proxies take a moment to hear that the pod ends.
            preStop:
              exec:
                command: [sleep, "5"]
