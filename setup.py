"""Builds the Cython modules, and picks ONNX Runtime's build. The rest of the metadata is in pyproject.toml."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

# All at the top of the package, the one level that a clone can take from the installed copy.
MODULES = {f"tupa_fast._{source.stem}": source for source in sorted(Path("csrc").rglob("*.pyx"))}
# tests/oldest installs and tests each minimum, here and in pyproject.toml.
REQUIREMENTS = [
    "h5py>=3.16",
    "numpy>=2.6",
    "tokenizers>=0.23.3,<0.24",  # transformers cannot use later releases, which have another API
    "tqdm>=4.70.2",
]
# An extra can only add packages, and ONNX Runtime's two builds overwrite each other's files.
CUDA = ["onnxruntime-gpu[cuda,cudnn]>=1.32", "onnx>=1.24"]
CPU = ["onnxruntime>=1.32"]

setup(
    install_requires=REQUIREMENTS + (CUDA if os.environ.get("TUPA_FAST_CUDA") == "1" else CPU),
    options={"build_ext": {"parallel": os.cpu_count()}},
    ext_modules=cythonize(
        [
            Extension(module, [str(source)], language="c++", depends=sorted(map(str, Path("csrc").rglob("*.pxd"))))
            for module, source in MODULES.items()
        ],
        include_path=["csrc", *sorted({str(source.parent) for source in MODULES.values()})],
        build_dir="build",
        compiler_directives={
            "language_level": 3,
            "boundscheck": False,
            "wraparound": False,
            "cdivision": True,
        },
    ),
)
