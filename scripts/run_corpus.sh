#!/usr/bin/env bash
# usage: run_corpus.sh PYTHON CORPUS "TIER ..." "TARGET ..."    Only failures and totals are shown.
set -euo pipefail
export python=$1 corpus=$2 WAVEPOOL_STRICT_TRANSLATION=1

run() {
  local tier=$1 options=(--target "$2")
  [[ $tier != checked ]] || tier=auto options+=(--check all)
  WAVEPOOL_TIER=$tier "$python" "$corpus/run.py" "${options[@]}" | sed -n "/  ok$/!s/^/$1 $2: /p"
}
export -f run

for tier in $3; do
  for target in ${4:?there are no targets in $corpus}; do echo "$tier $target"; done
done | xargs -P "$(nproc)" -L 1 bash -o pipefail -c 'run "$0" "$1"'
