{{- /* A Service alone balances connections, and one connection may carry many sessions. */}}
{{- $name := include "wavepool.name" . }}
{{- $labels := include "wavepool.labels" (list . "balancer") }}
{{- if and .Values.tls.mutual (not .Values.tls.existingSecret) }}
{{- fail "tls.mutual needs tls.existingSecret" }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-balancer
  labels: {{- $labels | nindent 4 }}
data:
  haproxy.cfg: | {{- include "wavepool.haproxy" . | nindent 4 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}-balancer
  labels: {{- $labels | nindent 4 }}
spec:
  replicas: {{ .Values.balancer.replicas }}
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
      annotations:
        checksum/config: {{ include "wavepool.haproxy" . | sha256sum }}
    spec:
      {{- include "wavepool.pod" (list . "balancer") | nindent 6 }}
      containers:
        - name: haproxy
          image: {{ quote .Values.balancer.image }}
          ports:
            - {name: grpc, containerPort: 7470}
            - {name: probes, containerPort: 9470}
          readinessProbe:
            httpGet: {path: /livez, port: probes}
          livenessProbe:
            httpGet: {path: /livez, port: probes}
          lifecycle:
            # Until the Service has forgotten this pod. The image's stop signal then lets open streams finish.
            preStop:
              exec: {command: [sleep, "10"]}
          resources: {{ toJson .Values.balancer.resources }}
          {{- include "wavepool.container" . | nindent 10 }}
          volumeMounts:
            - {name: config, mountPath: /usr/local/etc/haproxy, readOnly: true}
            {{- if .Values.tls.existingSecret }}
            - {name: tls, mountPath: /etc/tls, readOnly: true}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ $name }}-balancer}
        {{- if .Values.tls.existingSecret }}
        - name: tls
          secret:
            secretName: {{ quote .Values.tls.existingSecret }}
            defaultMode: 0440
            items:
              - {key: tls.crt, path: tls.crt}
              - {key: tls.key, path: tls.crt.key}
              {{- if .Values.tls.mutual }}
              - {key: ca.crt, path: ca.crt}
              {{- end }}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- $labels | nindent 4 }}
  ports:
    - {name: grpc, port: {{ .Values.service.port }}, targetPort: grpc}
