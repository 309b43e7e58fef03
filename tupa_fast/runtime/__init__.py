"""Running exported models on ONNX Runtime."""

import os

# ONNX Runtime's wheels report usage to Microsoft unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
