"""Builds the Cython core. The rest of the metadata is in pyproject.toml."""

from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

setup(
    ext_modules=cythonize(
        [
            Extension(
                "tupa_fast._core",
                ["csrc/core.pyx"],
                language="c++",
                depends=sorted(map(str, Path("csrc").glob("*.pxd"))),
            )
        ],
        include_path=["csrc"],
        build_dir="build",
        compiler_directives={
            "language_level": 3,
            "boundscheck": False,
            "wraparound": False,
            "cdivision": True,
        },
    )
)
