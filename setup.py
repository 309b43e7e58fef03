"""Builds the Cython modules, and picks ONNX Runtime's build. The rest of the metadata is in pyproject.toml."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

# All at the top of the package, the one level that a clone can take from the installed copy.
MODULES = {
    "parser/core": "tupa_fast._core",
    "scoring/metric": "tupa_fast._metric",
    "formats/mrp_reader": "tupa_fast._mrp_reader",
    "formats/mrp_writer": "tupa_fast._mrp_writer",
    "formats/tree": "tupa_fast._tree",
    "formats/xml_reader": "tupa_fast._xml_reader",
    "formats/xml_writer": "tupa_fast._xml_writer",
}
# tests/oldest installs and tests each minimum, here and in pyproject.toml.
REQUIREMENTS = [
    "h5py>=3.10",
    "numpy>=1.26",
    "regex>=2024.4.16",
    "sentencex>=1.0.32,<2",
    "tokenizers>=0.22.1,<0.24",  # later releases change the loading API
    "tqdm>=4.66",
]
# An extra can only add packages, and ONNX Runtime's two builds overwrite each other's files.
CUDA = ["onnxruntime-gpu[cuda,cudnn]>=1.24.1", "onnx>=1.18"]
CPU = ["onnxruntime>=1.24.1"]

setup(
    install_requires=REQUIREMENTS + (CUDA if os.environ.get("TUPA_FAST_CUDA") == "1" else CPU),
    options={"build_ext": {"parallel": os.cpu_count()}},
    ext_modules=cythonize(
        [
            Extension(
                module, [f"csrc/{source}.pyx"], language="c++", depends=sorted(map(str, Path("csrc").rglob("*.pxd")))
            )
            for source, module in MODULES.items()
        ],
        include_path=["csrc", "csrc/parser", "csrc/scoring", "csrc/formats"],
        build_dir="build",
        compiler_directives={
            "language_level": 3,
            "boundscheck": False,
            "wraparound": False,
            "cdivision": True,
        },
    ),
)
