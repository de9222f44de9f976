#!/usr/bin/env bash
# Compresses jtc's own source with xz, which gets this script's arguments, and reports the size.
#
#   jtc tune --space=examples/xz.yaml --target=bytes:min,seconds:min --budget=40 --out=runs/xz -- \
#     examples/xz.sh --lzma2=mode={mode},mf={mf},dict={dict},nice={nice},depth={depth},lc={lc},pb={pb}
set -euo pipefail
cd -P "$(dirname "$0")/.."
bytes=$(find jtc tests -name '*.py' | sort | xargs cat | xz --stdout "$@" | wc -c)
echo "bytes=$((bytes))"
