# Two replicas behind a balancer. See docs/deployment.md.
name: wavepool

x-replica: &replica
  build: ..
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  mem_limit: 8g
  pids_limit: 8192
  stop_grace_period: 310s
  networks: [replicas]
  environment:
    WAVEPOOL_TOKENS: /etc/wavepool/tokens.toml
    WAVEPOOL_SESSION_MEMORY: 2GiB
    WAVEPOOL_TOKEN_MEMORY: 6GiB
    WAVEPOOL_DRAIN_DELAY: 2s
  volumes:
    # The folder, not the file: `wavepool token` replaces the file, which a mount of it would not follow.
    - ./secrets:/etc/wavepool:ro

services:
  a: *replica
  b: *replica
  balancer:
    image: docker.io/library/haproxy:2.6
    read_only: true
    cap_drop: [ALL]
    restart: unless-stopped
    stop_grace_period: 310s
    depends_on:
      a: {condition: service_healthy}
      b: {condition: service_healthy}
    networks: [default, replicas]
    ports: ["${WAVEPOOL_PUBLISH:-127.0.0.1:7470}:7470"]
    environment: {BALANCER: "0.0.0.0:7470", REPLICA_A: a, REPLICA_B: b}
    volumes: ["./haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro"]

networks:
  replicas:
    internal: true
