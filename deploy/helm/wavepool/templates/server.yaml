{{- $name := include "wavepool.name" . }}
{{- $labels := include "wavepool.labels" (list . "server") }}
{{- $secret := .Values.tokens.existingSecret | default (ternary (print $name "-tokens") "" (ne .Values.tokens.file "")) }}
{{- if not (or $secret .Values.tokens.insecure) }}
{{- fail "set tokens.existingSecret or tokens.file, or tokens.insecure=true to let in anyone" }}
{{- end }}
{{- if and .Values.tokens.file (not .Values.tokens.existingSecret) }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $secret }}
  labels: {{- $labels | nindent 4 }}
data:
  tokens.toml: {{ .Values.tokens.file | b64enc }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9470"
    spec:
      {{- include "wavepool.pod" (list . "server") | nindent 6 }}
      containers:
        - name: server
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - {{ if $secret }}--tokens=/etc/wavepool/tokens.toml{{ else }}--insecure{{ end }}
            - --drain-delay=10s
            - --drain-timeout={{ int .Values.drainSeconds }}s
          env:
            {{- range $key, $value := .Values.settings }}
            - name: WAVEPOOL_{{ $key | upper | replace "-" "_" }}
              value: {{ if kindIs "string" $value }}{{ quote $value }}{{ else }}{{ toJson $value | quote }}{{ end }}
            {{- end }}
          ports:
            - {name: grpc, containerPort: 7470}
            - {name: metrics, containerPort: 9470}
          startupProbe:
            httpGet: {path: /livez, port: metrics}
            periodSeconds: 1
            failureThreshold: 60
          readinessProbe:
            grpc: {port: 7470}
            periodSeconds: 5
            timeoutSeconds: 5
          # Not gRPC health, which reports NOT_SERVING throughout a drain.
          livenessProbe:
            httpGet: {path: /livez, port: metrics}
            timeoutSeconds: 10
          resources: {{ toJson .Values.resources }}
          {{- include "wavepool.container" . | nindent 10 }}
          volumeMounts:
            - {name: cache, mountPath: /var/cache/wavepool}
            {{- if $secret }}
            - {name: tokens, mountPath: /etc/wavepool, readOnly: true}
            {{- end }}
      volumes:
        - name: cache
          emptyDir: {}
        {{- if $secret }}
        - name: tokens
          secret: {secretName: {{ quote $secret }}, defaultMode: 0440}
        {{- end }}
---
# The balancer finds the replicas by this name.
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-replicas
  labels: {{- $labels | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- $labels | nindent 4 }}
  ports:
    - {name: grpc, port: 7470, appProtocol: kubernetes.io/h2c}
    - {name: metrics, port: 9470}
