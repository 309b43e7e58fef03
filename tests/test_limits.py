"""Input far past a limit is refused within a small allowance of memory and time, even when a few kilobytes hold it."""

import gzip
import resource
import subprocess

import pytest
from support import COMMAND

MEMORY, SECONDS = 1 << 30, 30


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS))


@pytest.mark.parametrize(
    ("format", "repeated", "limit"),
    [
        ("lines", b"a", "16,000,000 characters"),
        ("text", b"a," * 400_000 + b"\n", "5,000"),
        ("text", b"a " * 400_000 + b"\n", "5,000"),
        ("tokens", b"a " * 6000 + b"\n", "5,000"),
        ("lines", b"a" * 5000 + b"\n", "4,096"),
        ("mrp", b"[", "16,000,000 characters"),
        ("conllu", b"1\ta\n", "100,000 lines"),
        ("xml", b"<a>", "64,000,000 bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_four_gigabytes_are_refused_under_a_cap(format, repeated, limit, tmp_path):
    (tmp_path / "in.gz").write_bytes(gzip.compress(repeated * ((1 << 20) // len(repeated))) * 4096)
    command = [*COMMAND, "parse", tmp_path / "in.gz", "--from", format, "--threads", "1"]
    result = subprocess.run(command, capture_output=True, text=True, preexec_fn=capped)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "limit" in result.stderr and limit in result.stderr
