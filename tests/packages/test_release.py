"""What scripts/release wrote into $CLWEAVE_DIST, in the ways in which people install it."""

import json
import os
import platform
import re
import shutil
import sys
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]
TOOLS = Path(os.environ["CLWEAVE_TOOLS"])
[WHEEL] = Path(os.environ["CLWEAVE_DIST"]).glob("*.whl")
[ARCHIVE] = Path(os.environ["CLWEAVE_DIST"]).glob("*.tar.gz")
EXAMPLES = REPOSITORY / "sync/examples"


def install(project, *options, **variables):
    pip = sys.executable, "-m", "pip", "install", "--no-deps", "--ignore-installed", "--no-index"
    project.run(*pip, *options, WHEEL, **variables)


def test_the_wheel_passes_auditwheel(project):
    tag = f"manylinux_2_17_{platform.machine()}"
    shown = project.run(TOOLS / "venv/bin/auditwheel", "show", WHEEL).stdout
    assert f'consistent with the following platform tag: "{tag}"' in " ".join(shown.split())
    assert tag in WHEEL.name and "-py3-none-" in WHEEL.name


def test_a_users_install_records_debians_pyopencl(project, tmp_path):
    base = {"PYTHONUSERBASE": str(tmp_path / "local")}
    pip = "/usr/bin/python3", "-m", "pip", "install", "--break-system-packages", "--no-index"
    project.run(*pip, "--user", WHEEL, **base)
    script = """
        import clweave
        from work import *
        with clweave.record() as trace:
            launch(2)
        assert commands(trace) == 2 and cl.__file__.startswith("/usr/lib")
    """
    project.script(script, python="/usr/bin/python3", **base)


def test_what_is_installed_beside_a_script_is_not_its_code(project):
    install(project, "--target", ".")
    # As `pip install --target . pyopencl` leaves it.
    site = next(TOOLS.glob("venv/lib/*/site-packages"))
    for part in site.glob("pyopencl*"):
        shutil.copytree(part, project.folder / part.name)
    script = """
        import clweave, pyopencl.array
        from work import *
        assert "my project" in cl.__file__ and "my project" in clweave.__file__
        array = cl.array.to_device(one, host)
        with clweave.record() as trace:
            clweave.range(array.get)()
            launch(1)
        places = {row["place"] for row in trace.report().lines if row["commands"]}
        assert places == {"app.py:6 via pyopencl.array.Array.get", "work.py:20"}, places
    """
    project.script(script, python=TOOLS / "venv/bin/python")


@pytest.mark.parametrize(
    ("module", "program", "count"),
    [("tinygrad", "tensors.py", 13), ("lightgbm", "boosting.py", 221)],
)
def test_other_ways_to_opencl_are_seen(project, module, program, count):
    install(project, "--target", "libraries")
    script = f"""
        import runpy, {module}
        import clweave
        with clweave.record() as trace:
            runpy.run_path("{REPOSITORY}/tests/apps/{program}", run_name="__main__")
        assert trace.report().counts["commands"] == {count}, trace.report()
    """
    variables = {"PYTHONPATH": "libraries", "DEV": "CL", "CACHELEVEL": "0"}
    project.script(script, python=TOOLS / "venv/bin/python", **variables)


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    shutil.unpack_archive(ARCHIVE, folder)
    [prefix] = folder.iterdir()
    return prefix


def test_the_archive_is_stripped_and_runs_on_glibc_2_17(project, unpacked):
    clweave = unpacked / "bin/clweave"
    sections = project.run("readelf", "--sections", "--wide", clweave).stdout
    assert ".text" in sections and ".symtab" not in sections and ".debug_line" not in sections
    [old] = TOOLS.glob("glibc-2.17/*/sysroot/lib64")
    loader = next(old.glob("ld-linux*")), "--library-path", f"{old}:{TOOLS}/glibc-2.17/lib"
    project.run("cc", "-g", REPOSITORY / "tests/cases/handle_reuse.c", "-lOpenCL")
    project.run(*loader, clweave, "record", "--", "./a.out")
    report = json.loads(project.run(*loader, clweave, "report", "--json").stdout)
    assert report["counts"]["commands"] == 40 and "handle_reuse.c" in json.dumps(report["lines"])
    listed = project.run(*loader, "--list", unpacked / "lib/libclweave_sync.so")
    assert "not found" not in listed.stdout + listed.stderr
    assert "this clweave is stripped" in project.run(clweave, "demo").stderr
    assert "record" in project.run("man", "-M", unpacked / "share/man", "clweave").stdout


def needed(project, program):
    return re.findall(r"\[(.*clweave.*)\]", project.run("readelf", "--dynamic", program).stdout)


def check_both_programs(project, prefix):
    """`hand_over` finds its library wherever the prefix goes, and `hand_over_static` needs none."""
    assert needed(project, "out/bin/hand_over") == ["libclweave_sync.so.0"]
    assert needed(project, "out/bin/hand_over_static") == []
    moved = prefix.rename(prefix.with_name("moved"))
    assert "received 42" in project.run("out/bin/hand_over", LD_LIBRARY_PATH=moved / "lib").stdout
    assert "received 42" in project.run("out/bin/hand_over_static").stdout
    programs = [project.folder / "out/bin" / name for name in ("hand_over", "hand_over_static")]
    project.run("strip", *programs)
    assert programs[1].stat().st_size - programs[0].stat().st_size < 80 << 10


@pytest.fixture
def prefix(unpacked, tmp_path):
    ignored = shutil.ignore_patterns("bin", "share")
    return shutil.copytree(unpacked, tmp_path / "prefix", symlinks=True, ignore=ignored)


@pytest.mark.parametrize("source", [EXAMPLES, Path(__file__).with_name("by_pkg_config")])
def test_a_cmake_project_links_the_marker_library(project, prefix, source):
    paths = f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_INSTALL_PREFIX=out"
    project.run("cmake", "-S", source, "-B", "build", *paths)
    project.run("cmake", "--build", "build", "--target", "install")
    check_both_programs(project, prefix)


def test_pkg_configs_flags_link_each_library(project, prefix):
    (project.folder / "out/bin").mkdir(parents=True)
    for name, option in [("hand_over", ""), ("hand_over_static", "--static")]:
        flags = f"$(pkg-config {option} --cflags --libs clweave-sync)"
        line = f'cc "$0" {flags} -lOpenCL -o out/bin/{name}'
        project.run(
            "sh", "-c", line, EXAMPLES / "hand_over.c", PKG_CONFIG_PATH=prefix / "lib/pkgconfig"
        )
    check_both_programs(project, prefix)


def test_cmake_refuses_a_later_version_and_only_the_headers_functions_show(project, prefix):
    lists = "cmake_minimum_required(VERSION 3.13)\nproject(later NONE)\n"
    project.write("CMakeLists.txt", lists + "find_package(clweave-sync 0.999 REQUIRED)")
    refused = project.run("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", status=1)
    assert "considered but not accepted" in refused.stderr
    declared = re.findall(r"(clweave_\w+)\(", (prefix / "include/clweave_sync.h").read_text())
    for options in (["libclweave_sync.a"], ["libclweave_sync.so", "--dynamic"]):
        nm = "nm", "--extern-only", "--defined-only", prefix / "lib" / options[0], *options[1:]
        assert sorted(re.findall(r" \w (\S+)", project.run(*nm).stdout)) == sorted(declared)
