"""The sdist and the wheels are complete, and the bounds-checked and uncompiled kernels pass the kernel tests.

All builds are in this one file, so that one pytest-xdist worker makes each once.
"""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

import pytest

import nutgraf
from tests.helpers import ROOT
from tests.helpers.cli import run_cli

KERNEL_TESTS = Path(__file__).parent
KERNEL_NAMES = {path.stem for path in ROOT.glob("src/nutgraf/kernels/*.pxd")} - {"types"}
EXTENSION_NAMES = KERNEL_NAMES | {"_cython_runtime"}
PARITY_CASE_COUNT = 120
FUZZ_SECONDS = 8
# A mock C compiler and linker. It fails on tokens.c, and otherwise writes an empty output file.
PARTIALLY_FAILING_COMPILER = """#!/bin/sh
case "$*" in *tokens.c*) exit 1;; esac
while [ "$1" != -o ]; do shift; done
touch "$2"
"""


def run_python(*arguments, import_directory="", **environment):
    """Run Python with `import_directory` first on its path, assert success, and return stdout."""
    result = subprocess.run(
        [sys.executable, *map(str, arguments)],
        env={**os.environ, "PYTHONPATH": str(import_directory), **environment},
        capture_output=True,
        encoding="utf-8",
    )
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr
    return result.stdout


def run_fuzzer(*arguments, import_directory=""):
    """Return the result of each case of the fuzzer, which gets `arguments`."""
    output = run_python(KERNEL_TESTS / "fuzz.py", *arguments, import_directory=import_directory)
    return list(map(json.loads, output.splitlines()))


def list_files(directory):
    """Return the relative paths of the files under `directory`, except for bytecode."""
    paths = (path for path in directory.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return {path.relative_to(directory) for path in paths}


def list_package_sources():
    """Return the relative paths of the package's files in the repository, except for build outputs."""
    return {path for path in list_files(ROOT / "src/nutgraf") if path.suffix not in (".so", ".c")}


def build_and_unpack_wheel(source_directory, output_directory, **environment):
    """Build a wheel with the variables `environment`, and return `output_directory`, where it is unpacked."""
    run_python(
        "-m",
        "build",
        "--wheel",
        "--no-isolation",
        "--outdir",
        output_directory,
        source_directory,
        NUTGRAF_BOUNDS_CHECK="1",
        **environment,
    )
    (wheel_path,) = output_directory.glob("*.whl")
    with zipfile.ZipFile(wheel_path) as wheel:
        wheel.extractall(output_directory)
    return output_directory


@pytest.fixture(scope="module")
def sdist_path(tmp_path_factory):
    """The sdist of a copy of the repository that contains stale build outputs."""
    directory = tmp_path_factory.mktemp("repository")
    shutil.copytree(
        ROOT,
        directory,
        ignore=shutil.ignore_patterns(".*", "build", "dist", "*.egg-info"),
        dirs_exist_ok=True,
    )
    for filename in ("stale.so", "stale.c"):
        (directory / "src/nutgraf/kernels" / filename).touch()
    run_python("-m", "build", "--sdist", "--no-isolation", directory)
    return directory / f"dist/nutgraf-{nutgraf.__version__}.tar.gz"


@pytest.fixture(scope="module")
def source_directory(sdist_path, tmp_path_factory):
    """The unpacked sdist. Its builds share the generated C files."""
    directory = tmp_path_factory.mktemp("sdist")
    with tarfile.open(sdist_path) as sdist:
        sdist.extractall(directory)
    return directory / f"nutgraf-{nutgraf.__version__}"


@pytest.fixture(scope="module")
def uncompiled_wheel(source_directory, tmp_path_factory):
    """The unpacked wheel that results from the sdist without a working C compiler."""
    return build_and_unpack_wheel(source_directory, tmp_path_factory.mktemp("uncompiled"), CC="false")


@pytest.fixture(scope="module")
def checked_wheel(source_directory, uncompiled_wheel, tmp_path_factory):
    """The unpacked wheel with bounds checks. It is built last: a later build would reuse its extensions."""
    return build_and_unpack_wheel(source_directory, tmp_path_factory.mktemp("checked"))


def test_version_option_reports_compiled_kernels():
    assert run_cli("--version").stdout == f"nutgraf, version {nutgraf.__version__} (compiled kernels)\n"


def test_version_option_reports_uncompiled_kernels(uncompiled_wheel):
    assert "(uncompiled kernels" in run_python(
        "-m", "nutgraf", "--version", import_directory=uncompiled_wheel
    )


def test_sdist_has_all_sources_and_no_build_outputs(sdist_path):
    with tarfile.open(sdist_path) as sdist:
        paths = {Path(*Path(member.name).parts[1:]) for member in sdist if member.isfile()}
    assert paths >= {"src/nutgraf" / path for path in list_package_sources()}
    assert paths >= set(
        map(
            Path,
            ["setup.py", "LICENSE", "NOTICE", "CHANGELOG.md", "examples/article.txt", "tests/conftest.py"],
        )
    )
    assert not [path for path in paths if path.suffix in (".so", ".c", ".pyc")]


def test_uncompiled_wheel_has_exactly_the_package_sources(uncompiled_wheel):
    paths = list_files(uncompiled_wheel / "nutgraf")
    assert paths == list_package_sources()
    assert {path.suffix for path in paths} >= {
        ".safetensors",
        ".json",
        ".html",
        ".js",
        ".css",
        ".typed",
        ".pxd",
    }


def test_compiled_wheel_adds_kernel_and_runtime_extensions(checked_wheel):
    extensions = {Path("kernels", name + EXTENSION_SUFFIXES[0]) for name in EXTENSION_NAMES}
    assert list_files(checked_wheel / "nutgraf") == list_package_sources() | extensions


def test_build_discards_all_extensions_if_one_fails(source_directory, uncompiled_wheel, tmp_path):
    shutil.copytree(source_directory, "source", ignore=shutil.ignore_patterns("*.so", "*.o"))
    Path("source/src/nutgraf/kernels", f"network{EXTENSION_SUFFIXES[0]}").touch()  # from a previous build
    compiler = tmp_path / "compiler"
    compiler.write_text(PARTIALLY_FAILING_COMPILER)
    compiler.chmod(0o755)

    with contextlib.chdir("source"):
        run_python("setup.py", "build_ext", "--inplace", CC=str(compiler), NUTGRAF_BOUNDS_CHECK="1")

    assert {path.stem for path in tmp_path.rglob("*.o")} == EXTENSION_NAMES - {"tokens"}
    assert not list(tmp_path.rglob("*.so"))


@pytest.mark.parametrize("index", [-1, 2])
def test_checked_build_raises_index_error(checked_wheel, index):
    code = f"""
import numpy, pytest
from nutgraf.kernels.features import compute_shape_ids
with pytest.raises(IndexError, match="Out of bounds on buffer access"):
    compute_shape_ids(numpy.ones(2, numpy.uint8), numpy.array([{index}]), numpy.array([1]))
"""
    run_python("-c", code, import_directory=checked_wheel)


@pytest.mark.parametrize("wheel", ["checked_wheel", "uncompiled_wheel"])
def test_build_passes_property_tests(wheel, request):
    arguments = [KERNEL_TESTS, "--ignore", __file__, "-p", "no:cacheprovider", "-W", "error::RuntimeWarning"]
    run_python("-m", "pytest", *arguments, import_directory=request.getfixturevalue(wheel))


def test_checked_build_passes_fuzzer(checked_wheel):
    results = run_fuzzer("--seconds", FUZZ_SECONDS, import_directory=checked_wheel)
    assert any(isinstance(result, list) and result for result in results)


def test_uncompiled_build_gives_same_results_as_installed_build(uncompiled_wheel):
    expected = run_fuzzer("--cases", PARITY_CASE_COUNT)
    assert sum(isinstance(result, list) and len(result) > 1 for result in expected) > PARITY_CASE_COUNT / 5
    assert run_fuzzer("--cases", PARITY_CASE_COUNT, import_directory=uncompiled_wheel) == expected
