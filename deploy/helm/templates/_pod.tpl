{{/*
What all pods share. It ends inside the one container, so that the caller can add the command and
the probes. It takes the chart's context with `role` and `graceSeconds` added.
*/}}
{{- define "awareness.pod" -}}
metadata:
  labels:
    {{- merge (include "awareness.labels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 4 }}
  {{- with .Values.podAnnotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  restartPolicy: {{ eq .role "migrate" | ternary "Never" "Always" }}
  terminationGracePeriodSeconds: {{ .graceSeconds }}
  # A Service named `awareness` would add AWARENESS_PORT and more to the settings.
  enableServiceLinks: false
  automountServiceAccountToken: false
  securityContext:
    {{- toYaml .Values.podSecurityContext | nindent 4 }}
  {{- range $name, $value := pick .Values "serviceAccountName" "imagePullSecrets" "nodeSelector" "tolerations" "affinity" }}
  {{- if $value }}
  {{- dict $name $value | toYaml | nindent 2 }}
  {{- end }}
  {{- end }}
  topologySpreadConstraints:
    - topologyKey: kubernetes.io/hostname
      maxSkew: 1
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels:
          {{- include "awareness.selector" . | nindent 10 }}
  volumes:
    - name: data
      emptyDir: {}
    # Large requests, exports and imports wait here, so it is on disk and not in memory.
    - name: tmp
      emptyDir: {}
    - name: cache
      {{- with .Values.modelCache.existingClaim }}
      persistentVolumeClaim:
        claimName: {{ quote . }}
      {{- else }}
      emptyDir: {}
      {{- end }}
    {{- with .Values.extraVolumes }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
  containers:
    - name: {{ .role }}
      image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
      imagePullPolicy: {{ .Values.image.pullPolicy }}
      {{- include "awareness.environment" . | nindent 6 }}
      securityContext:
        {{- toYaml .Values.securityContext | nindent 8 }}
      {{- with (get .Values .role).resources }}
      resources:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      volumeMounts:
        - {name: data, mountPath: /data}
        - {name: tmp, mountPath: /tmp}
        - {name: cache, mountPath: /cache}
        {{- with .Values.extraVolumeMounts }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      terminationMessagePolicy: FallbackToLogsOnError
{{- end }}

{{/*
A worker and beat have no port, and touch a file with each job instead. That also stops while Redis
is down, which no restart would mend, so the liveness probe waits for ten minutes.
*/}}
{{- define "awareness.pulseProbes" -}}
{{- $check := list "sh" "-c" `find "$AWARENESS_PULSE_FILE" -mmin -1 | grep -q .` | toJson -}}
readinessProbe:
  exec:
    command: {{ $check }}
  periodSeconds: 10
  timeoutSeconds: 5
livenessProbe:
  exec:
    command: {{ $check }}
  periodSeconds: 30
  timeoutSeconds: 5
  failureThreshold: 20
{{- end }}
