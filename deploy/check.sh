#!/usr/bin/env bash
# Checks the deployment files without Docker or a cluster. Everything listens on loopback.
#
#   deploy/check.sh [compose] [chart] [proxy] [image]     (default: all four)
#
# Needs wavepool and its python on PATH, and:
#   compose  docker-compose
#   chart    etcd, kube-apiserver, kubectl, helm, haproxy, openssl
#   proxy    haproxy
#   image    buildah, as root; and debootstrap, unless BASE names an image or ROOTFS a folder to build on
set -euo pipefail

deploy=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'stop_jobs; rm -rf "$work"' EXIT
cd "$work"

stop_jobs() {
  local pid
  for pid in $(jobs -p | tac); do
    kill "$pid" 2>/dev/null || true
    wait "$pid" 2>/dev/null || true
  done
}

await() {
  local deadline=$((SECONDS + 90))
  while ((SECONDS < deadline)); do
    "$@" >/dev/null 2>&1 && return
    sleep 0.25
  done
  echo "gave up waiting for: ${*:1:4}" >&2
  tail -n 20 ./*.log >&2
  return 1
}

check_compose() {
  docker-compose -f "$deploy/compose.yaml" config -q
}

check_chart() {
  export KUBECONFIG=$work/kubeconfig
  local chart=$deploy/helm/wavepool token
  token=$(openssl rand -hex 16)
  echo "$token,admin,1,system:masters" >users.csv
  openssl genrsa -out accounts.key 2048 2>/dev/null
  etcd --data-dir etcd --listen-client-urls http://127.0.0.1:23790 --advertise-client-urls http://127.0.0.1:23790 \
    --listen-peer-urls http://127.0.0.1:23800 >etcd.log 2>&1 &
  kube-apiserver --etcd-servers=http://127.0.0.1:23790 --bind-address=127.0.0.1 --advertise-address=127.0.0.1 \
    --endpoint-reconciler-type=none --secure-port=16443 --cert-dir=certs --token-auth-file=users.csv \
    --authorization-mode=RBAC --service-account-issuer=check --service-account-key-file=accounts.key \
    --service-account-signing-key-file=accounts.key --service-cluster-ip-range=10.0.0.0/24 >api.log 2>&1 &
  await test -f certs/apiserver.crt
  {
    kubectl config set-cluster check --server=https://127.0.0.1:16443 --certificate-authority=certs/apiserver.crt
    kubectl config set-credentials check --token="$token"
    kubectl config set-context check --cluster=check --user=check
    kubectl config use-context check
  } >/dev/null
  await kubectl get --raw /readyz
  await kubectl label namespace default pod-security.kubernetes.io/warn=restricted

  wavepool token add chart --tokens chart.toml >/dev/null
  openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=check -out tls.crt -keyout tls.crt.key 2>/dev/null
  cp tls.crt ca.crt
  local options
  for options in \
    "--set-file=tokens.file=chart.toml" \
    "--set=tokens.existingSecret=tokens,tls.existingSecret=tls,tls.mutual=true" \
    "--set=tokens.insecure=true,autoscaling.enabled=false,networkPolicy.enabled=false"; do
    helm lint --quiet --strict "$chart" "$options"
    helm template check "$chart" "$options" >chart.yaml
    # helm alone accepts misspelt fields and impossible ports.
    kubectl apply --dry-run=server --validate=strict --warnings-as-errors -f chart.yaml >/dev/null
    kubectl create --dry-run=client -f chart.yaml -o jsonpath='{.data.haproxy\.cfg}' | sed "s|/etc/tls|$work|g" >chart.cfg
    haproxy -q -c -f chart.cfg
  done
}

check_proxy() {
  local token a b
  token=$(wavepool token add proxy --tokens proxy.toml)
  replica() {
    exec wavepool serve --listen "$1:7470" --metrics "$1:9470" --tokens proxy.toml --drain-delay 2s \
      --heartbeat-timeout 4s >"$1.log" 2>&1
  }
  replica 127.0.0.2 &
  a=$!
  replica 127.0.0.3 &
  b=$!
  await grep -q "listening on" 127.0.0.2.log
  await grep -q "listening on" 127.0.0.3.log
  BALANCER=127.0.0.1:18087 REPLICA_A=127.0.0.2 REPLICA_B=127.0.0.3 haproxy -db -f "$deploy/haproxy.cfg" >haproxy.log 2>&1 &
  await wavepool status --url 127.0.0.1:18087 --token "$token"
  WAVEPOOL_URL=127.0.0.1:18087 WAVEPOOL_TOKEN=$token python "$deploy/check_jobs.py" --drain "$a"
  wait "$a"
  kill -0 "$b"
  grep -q '"reason": "silent"' 127.0.0.3.log
  echo "sessions: $(grep -c "session opened" 127.0.0.2.log) on the replica that drained and exited with 0," \
    "$(grep -c "session opened" 127.0.0.3.log) on the other"
}

check_image() {
  export BUILDAH_ISOLATION=chroot
  local buildah=(buildah --storage-driver vfs --root "$work/store" --runroot "$work/run") mounts=() container root
  if [ -z "${BASE:-}" ]; then
    [ -n "${ROOTFS:-}" ] || debootstrap --variant=minbase --include=python3,python3-venv,ca-certificates bookworm rootfs >base.log
    container=$("${buildah[@]}" from scratch)
    "${buildah[@]}" add -q "$container" "${ROOTFS:-rootfs}" >/dev/null
    "${buildah[@]}" commit -q --rm "$container" localhost/base >/dev/null
  fi
  # Behind a proxy with its own authority, pip needs this machine's certificates.
  [ -z "${SSL_CERT_FILE:-}" ] || mounts=(-v "$SSL_CERT_FILE:$SSL_CERT_FILE:ro")
  "${buildah[@]}" build -q --format docker --build-arg "BASE=${BASE:-localhost/base}" "${mounts[@]}" -t wavepool "$deploy/.."
  container=$("${buildah[@]}" from --pull-never localhost/wavepool)
  root=$("${buildah[@]}" mount "$container")
  inside() {
    "${buildah[@]}" run --env WAVEPOOL_LISTEN=127.0.0.1:17470 --env WAVEPOOL_METRICS=127.0.0.1:19470 \
      --env WAVEPOOL_CACHE=/var/cache/wavepool --env SSL_CERT_FILE= "$container" -- "$@"
  }
  test "$(inside id -u)" != 0
  touch started
  inside sh -c 'echo "pid $$"; exec /opt/wavepool/bin/wavepool serve' >image.log 2>&1 &
  await grep -q "listening on" image.log
  WAVEPOOL_URL=127.0.0.1:17470 python "$deploy/check_jobs.py"
  inside sh -c "$("${buildah[@]}" inspect --type image wavepool | python -c \
    'import json, shlex, sys; print(shlex.join(json.load(sys.stdin)["Docker"]["config"]["Healthcheck"]["Test"][1:]))')"
  kill "$(sed -n 's/^pid //p' image.log)"
  wait $!
  # It must have written nowhere but in its cache, or a read-only root would break it.
  if find "$root" -user 65534 -newer started -not -path "$root/var/cache/wavepool*" | grep .; then return 1; fi
}

[ $# -gt 0 ] || set -- compose chart proxy image
for part; do
  "check_$part"
  stop_jobs
  echo "$part: ok"
done
