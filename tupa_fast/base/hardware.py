"""What there is to run on."""

from __future__ import annotations

import contextlib
import math
import os
import re
from pathlib import Path

DEVICE_NAME = re.compile(r"auto|cpu|cuda(?::(0|[1-9][0-9]?))?")


def available_cores() -> int:
    """The cores that this process may use, within its affinity and its container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with contextlib.suppress(OSError, ValueError):  # no cgroup, or a quota of "max"
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        cores = min(cores, math.ceil(quota / period))
    return cores
