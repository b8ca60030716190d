image:
  # Where you pushed the image built from the Dockerfile.
  repository: wavepool
  # Defaults to the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Set one of these three.
tokens:
  # A Secret with the key tokens.toml, as written by `wavepool token add`.
  existingSecret: ""
  # That file's text: --set-file tokens.file=tokens.toml
  file: ""
  # Let in anyone whom the network policy admits.
  insecure: false

# TLS ends at the balancer.
tls:
  # A Secret of type kubernetes.io/tls.
  existingSecret: ""
  # Require client certificates signed by that Secret's ca.crt.
  mutual: false

# Any setting of `wavepool serve`, by its name in the settings file.
settings:
  session_memory: 2GiB
  token_memory: 6GiB
  max_sessions: 64

# How long sessions may go on once their replica has been told to stop.
drainSeconds: 300

resources:
  requests: {cpu: "2", memory: 8Gi}
  limits: {cpu: "4", memory: 8Gi}

# Used when autoscaling is off.
replicas: 2
autoscaling:
  enabled: true
  minReplicas: 2
  maxReplicas: 10
  cpuUtilization: 70

disruptionBudget:
  maxUnavailable: 1

balancer:
  image: docker.io/library/haproxy:2.6
  replicas: 2
  clusterDomain: cluster.local
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 512Mi}

service:
  type: ClusterIP
  port: 7470
  annotations: {}

networkPolicy:
  enabled: true
  # NetworkPolicy peers that may open sessions, and that may scrape metrics. The default is this namespace.
  clients:
    - podSelector: {}
  monitoring:
    - podSelector: {}

nodeSelector: {}
tolerations: []
