{{- $migrate := merge (dict "role" "migrate" "graceSeconds" 10) . -}}
# A hook runs before the rest of the chart exists, so this must refer to none of it.
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "awareness.metadata" $migrate | nindent 2 }}
  annotations:
    # Before a rollback it fails if the older version could not start on this database.
    helm.sh/hook: pre-install,pre-upgrade,pre-rollback
    # One that has failed stays, for its log, until the next attempt.
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  # A migration that was cut off goes on from where it was.
  backoffLimit: 3
  template:
    {{- include "awareness.pod" $migrate | nindent 4 }}
          command: [awareness, migrate]
