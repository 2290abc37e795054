# docs/how-to/kubernetes.md shows how to install this chart.

# The address that users see, with no path. The default suits `kubectl port-forward`.
publicUrl: http://localhost:8000

# No image is published. Build deploy/Dockerfile, and push it to a registry of your own.
image:
  repository: awareness
  # The chart's appVersion, if this is empty.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# A Secret that you have made. Each of its keys becomes a variable of every process. It must have
# AWARENESS_DATABASE_URL, AWARENESS_REDIS_URL and AWARENESS_SECRET_KEY, unless secretSettings does.
existingSecret: awareness

# Single variables from other Secrets, as in
#   AWARENESS_DATABASE_URL: {name: postgres-app, key: uri}
secretSettings: {}

# Any variable that is no secret. A list is joined with commas, and a map is passed as JSON.
settings:
  AWARENESS_LOG_LEVEL: info

modelCache:
  # A ReadWriteMany claim that keeps downloaded models. Without it, each pod downloads its own.
  existingClaim: ""

web:
  # Use "::" in a cluster whose pods have IPv6 addresses first.
  host: 0.0.0.0
  # Used only while autoscaling is off.
  replicas: 2
  autoscaling:
    enabled: true
    minReplicas: 2
    # Each pod opens up to 12 connections to Postgres.
    maxReplicas: 5
    # Of the CPU request. A pod gets little from more than one core.
    targetCPUUtilizationPercentage: 70
  disruptionBudget:
    enabled: true
    maxUnavailable: 1
  resources:
    requests: {cpu: 500m, memory: 512Mi}
    limits: {memory: 2Gi}

worker:
  replicas: 1
  autoscaling:
    enabled: false
    minReplicas: 1
    maxReplicas: 3
    targetCPUUtilizationPercentage: 70
  disruptionBudget:
    enabled: true
    maxUnavailable: 1
  resources:
    requests: {cpu: 500m, memory: 512Mi}
    limits: {memory: 2Gi}

# The clock, which starts the periodic jobs. There is always one.
beat:
  resources:
    requests: {cpu: 20m, memory: 192Mi}
    limits: {memory: 512Mi}

migrate:
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 2Gi}

service:
  type: ClusterIP
  port: 80
  annotations: {}

# Its host is that of publicUrl. It also makes AWARENESS_TRUSTED_PROXIES 1, unless settings has it.
ingress:
  enabled: false
  className: ""
  annotations: {}
  # The Secret with the certificate. Leave it empty if TLS ends before the Ingress.
  tlsSecretName: ""

# The rest applies to every pod.

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile: {type: RuntimeDefault}
securityContext:
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}

# An account that exists already. The pods never call the Kubernetes API, and get no token for it.
serviceAccountName: ""
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}

# For files such as a private CA's certificate, or a model of your own.
extraVolumes: []
extraVolumeMounts: []
