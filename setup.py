"""Compiles the kernels. The rest of the build configuration is in `pyproject.toml`.

Without a working C compiler the install still succeeds, and the kernels run as Python.
Set NUTGRAF_BOUNDS_CHECK=1 for a slow build that raises `IndexError` on an invalid index.
"""

import os
import sys
import zlib
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import BaseError, CCompilerError

KERNEL_DIRECTORY = Path("src/nutgraf/kernels")
# Cython generates this module. With one copy of its memoryview code, less code competes for the CPU cache.
SHARED_MODULE = "nutgraf.kernels._cython_runtime"
CHECKS_BOUNDS = os.environ.get("NUTGRAF_BOUNDS_CHECK") == "1"
CYTHON_DIRECTIVES = {
    "boundscheck": CHECKS_BOUNDS,
    "initializedcheck": CHECKS_BOUNDS,
    "wraparound": False,
    "cpow": True,
    "infer_types": True,
}
GCC_FLAGS = [
    "-O0" if CHECKS_BOUNDS else "-O3",
    "-g0",
    "-ffp-contract=off",  # Without fused multiply-add, compiled and uncompiled kernels round alike.
    "-Wno-unused-function",  # Cython generates utility functions that it does not call.
]
COMPILER_FLAGS = [] if sys.platform == "win32" else GCC_FLAGS  # MSVC does not fuse by default.
# Build outputs are reused by modification time, so each combination of settings needs its own directory.
BUILD_DIRECTORY = f"build/{zlib.crc32(repr((CYTHON_DIRECTIVES, COMPILER_FLAGS)).encode()):08x}"


class BuildKernels(build_ext):
    """Builds all extensions or none, because a compiled kernel cannot import an uncompiled one."""

    def build_extensions(self) -> None:
        """Translate the kernels to C and compile them. If the C compiler fails on any, discard all."""
        translated_extensions = cythonize(
            self.extensions,
            nthreads=os.process_cpu_count(),
            build_dir=BUILD_DIRECTORY,
            include_path=["src"],
            shared_utility_qualified_name=SHARED_MODULE,
            compiler_directives=CYTHON_DIRECTIVES,
        )
        c_sources = {extension.name: extension.sources for extension in translated_extensions}
        for extension in self.extensions:
            extension.sources = c_sources[extension.name]
        try:
            super().build_extensions()
        except (BaseError, CCompilerError) as error:
            self.warn(f"the C compiler failed, so the kernels will run uncompiled: {error}")
            for extension in self.extensions:
                Path(self.get_ext_fullpath(extension.name)).unlink(missing_ok=True)
                extension.optional = True  # An in-place build then skips the missing file.

    def copy_extensions_to_source(self) -> None:
        """Replace the extensions of the previous in-place build, which would shadow the kernels' source."""
        for extension in self.extensions:
            Path(self.get_ext_fullpath(extension.name)).unlink(missing_ok=True)
        super().copy_extensions_to_source()


if __name__ == "__main__":  # The worker processes of `cythonize` import the main module.
    # A module is compiled if it has a .pxd file, which imports the C types. types.pxd only defines them.
    module_names = sorted({path.stem for path in KERNEL_DIRECTORY.glob("*.pxd")} - {"types"})
    setup(
        ext_modules=[
            Extension(
                f"nutgraf.kernels.{name}",
                [(KERNEL_DIRECTORY / f"{name}.py").as_posix()],
                extra_compile_args=COMPILER_FLAGS,
            )
            for name in module_names
        ]
        + [
            Extension(
                SHARED_MODULE, [f"{BUILD_DIRECTORY}/_cython_runtime.c"], extra_compile_args=COMPILER_FLAGS
            )
        ],
        cmdclass={"build_ext": BuildKernels},
        options={"build": {"build_base": BUILD_DIRECTORY, "parallel": os.process_cpu_count()}},
    )
