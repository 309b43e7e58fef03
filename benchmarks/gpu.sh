#!/bin/sh
# On a machine with an NVIDIA card: installs what is missing into .cuda, and runs gpu.py with these arguments.
# If python3 (or $PYTHON) already has onnxruntime-gpu and the other dependencies, nothing is downloaded.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
python=${PYTHON:-python3}
can() { "$python" -P -c "$1" 2>/dev/null; }

if ! can 'import importlib.metadata, onnx; importlib.metadata.version("onnxruntime-gpu")'; then
    "python$(cat "$root/.python-version")" -m venv "$root/.cuda"
    python=$root/.cuda/bin/python
    TUPA_FAST_CUDA=1 "$python" -m pip install --quiet "$root"
elif ! can 'import tupa_fast'; then  # building it takes setuptools and Cython
    export PYTHONPATH="$root/.cuda/package"
    "$python" -m pip install --quiet --no-index --no-deps --no-build-isolation --ignore-requires-python \
        --upgrade --target "$PYTHONPATH" "$root"
fi
exec "$python" "$root/benchmarks/gpu.py" "$@"
