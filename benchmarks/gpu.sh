#!/bin/sh
# On a machine with an NVIDIA card: sets up .cuda, runs the CUDA tests, and then gpu.py with these arguments.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
python3 -m venv "$root/.cuda"
TUPA_FAST_CUDA=1 "$root/.cuda/bin/pip" install --quiet "$root[test,benchmark]"
(cd "$root" && .cuda/bin/pytest -m cuda)
exec "$root/.cuda/bin/python" "$root/benchmarks/gpu.py" "$@"
