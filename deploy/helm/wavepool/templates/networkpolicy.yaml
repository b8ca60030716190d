{{- if .Values.networkPolicy.enabled }}
{{- $name := include "wavepool.name" . }}
{{- $server := include "wavepool.labels" (list . "server") }}
{{- $balancer := include "wavepool.labels" (list . "balancer") }}
# Replicas hear only from the balancer and from monitoring, and call nobody.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}-server
  labels: {{- $server | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- $server | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {{- $balancer | nindent 14 }}
      ports: [{port: 7470}, {port: 9470}]
    {{- with .Values.networkPolicy.monitoring }}
    - from: {{ toJson . }}
      ports: [{port: 9470}]
    {{- end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}-balancer
  labels: {{- $balancer | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- $balancer | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- with .Values.networkPolicy.clients }}
  ingress:
    - from: {{ toJson . }}
      ports: [{port: 7470}]
  {{- end }}
  egress:
    - to:
        - podSelector:
            matchLabels: {{- $server | nindent 14 }}
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
{{- end }}
