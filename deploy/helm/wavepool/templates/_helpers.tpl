{{- define "wavepool.name" -}}
{{- if contains "wavepool" .Release.Name }}{{ .Release.Name }}{{ else }}{{ .Release.Name | trunc 44 }}-wavepool{{ end -}}
{{- end }}

{{/* Takes a list: the root context and the component. */}}
{{- define "wavepool.labels" -}}
app.kubernetes.io/name: wavepool
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* What both kinds of pod share. Takes the same list. */}}
{{- define "wavepool.pod" -}}
{{- $values := (first .).Values -}}
automountServiceAccountToken: false
# Service links would set WAVEPOOL_* variables.
enableServiceLinks: false
terminationGracePeriodSeconds: {{ add $values.drainSeconds 20 }}
securityContext:
  runAsNonRoot: true
  runAsUser: 65534
  runAsGroup: 65534
  fsGroup: 65534
  seccompProfile: {type: RuntimeDefault}
imagePullSecrets: {{ toJson $values.imagePullSecrets }}
nodeSelector: {{ toJson $values.nodeSelector }}
tolerations: {{ toJson $values.tolerations }}
topologySpreadConstraints:
  - maxSkew: 1
    topologyKey: kubernetes.io/hostname
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels: {{- include "wavepool.labels" . | nindent 8 }}
{{- end }}

{{- define "wavepool.container" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{- define "wavepool.haproxy" -}}
global
  maxconn 4096
  tune.h2.max-concurrent-streams 1024

resolvers cluster
  parse-resolv-conf
  accepted_payload_size 8192
  hold obsolete 2s

defaults
  mode http
  timeout connect 2s
  timeout client 5m
  timeout server 5m
  retries 2
  option redispatch 1

frontend probes
  bind :9470
  monitor-uri /livez

listen wavepool
  {{- if .Values.tls.existingSecret }}
  bind :7470 ssl crt /etc/tls/tls.crt alpn h2{{ if .Values.tls.mutual }} ca-file /etc/tls/ca.crt verify required{{ end }}
  {{- else }}
  bind :7470 proto h2
  {{- end }}
  balance leastconn
  option httpchk
  http-check connect port 9470 proto h1
  http-check send meth GET uri /readyz
  default-server check inter 1s fall 2 rise 1 resolvers cluster init-addr none
  {{- /* Twice as many as there can be replicas, for the overlap during an update. */}}
  server-template replica {{ mul 2 (max .Values.replicas .Values.autoscaling.maxReplicas) }} {{ include "wavepool.name" . }}-replicas.{{ .Release.Namespace }}.svc.{{ .Values.balancer.clusterDomain }}:7470 proto h2
{{- end }}
