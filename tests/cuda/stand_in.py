"""Loads stand_in.c in place of NVIDIA's libraries, so that the real CUDA provider runs without a card."""

import ctypes
import re
import subprocess
from pathlib import Path

import onnxruntime

COUNTS = ("launches", "uploads", "bytes_uploaded", "downloads", "synchronisations", "callbacks", "allocations")
SOURCE = Path(__file__).with_suffix(".c")


class Card:
    def __init__(self, folder):
        provider = (Path(onnxruntime.__file__).parent / "capi/libonnxruntime_providers_cuda.so").read_bytes()
        functions = strings(provider, rb"(?:cu|nvrtc)[a-z]*[A-Z]\w+")
        functions |= {f"__{name}" for name in functions}
        rest = folder / "rest.c"
        rest.write_text("".join(f"__attribute__((weak)) int {name}(void) {{ return 0; }}\n" for name in functions))
        self._library = load(folder / "libstand_in.so", SOURCE, rest)
        # Each library that the provider asks for is an empty one, which leads to ours.
        for name in {"libcudnn.so.9", *strings(provider, rb"lib(?:cu|nvrtc)\w*\.so\.\d+")}:
            load(folder / name, f"-Wl,-soname,{name},--default-symver,--no-as-needed", folder / "libstand_in.so")

    def variable(self, name):
        return ctypes.c_int64.in_dll(self._library, name)

    def take_counts(self):
        """What the card has been asked to do since the last call."""
        counts = {name: self.variable(name).value for name in COUNTS}
        for name in COUNTS:
            self.variable(name).value = 0
        return counts


def strings(binary, pattern):
    return {found.decode() for found in re.findall(pattern + rb"(?=\0)", binary)}


def load(library, *arguments):
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, *arguments], check=True)
    return ctypes.CDLL(str(library), ctypes.RTLD_GLOBAL)
