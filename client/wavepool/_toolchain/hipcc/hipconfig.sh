#!/bin/sh
# Answers what build scripts ask of ROCm's hipconfig.
root=$(cd "$(dirname "$0")/.." && pwd)
[ $# -gt 0 ] || set -- --version
for question; do
  case $question in
    -p | --path | -R | --rocmpath) printf %s "$root" ;;
    -l | --hipclangpath) printf %s "$root/llvm/bin" ;;
    -P | --platform) printf amd ;;
    -c | --compiler) printf clang ;;
    -r | --runtime) printf rocclr ;;
    -v | --version) printf %s @VERSION@ ;;
    -C | --cpp_config) printf %s " -D__HIP_PLATFORM_AMD__=1 -I$root/include" ;;
    -n | --newline) echo ;;
    *) echo "hipconfig: $question is not supported" >&2; exit 1 ;;
  esac
done
