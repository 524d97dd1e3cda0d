"""Projects outside the tree link dagcut: installed, and as a subproject."""

import os
import shutil
from pathlib import Path

import pytest
from outside import PLAIN, RESNET, ROOT, TOOLCHAIN, run

MESON = TOOLCHAIN / "bin/meson"


@pytest.fixture
def installed(tmp_path_factory):
    """The environment of a user who has installed dagcut."""
    folder = tmp_path_factory.mktemp("installed")
    install = ("install", "-C", "build", "--no-rebuild", "--tags", "devel,runtime")
    run(MESON, *install, "--destdir", folder, cwd=ROOT, env=os.environ)
    prefix = folder / "usr/local"
    return os.environ | {
        "CMAKE_PREFIX_PATH": f"{prefix}:{TOOLCHAIN}",
        "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig:{os.environ['PKG_CONFIG_PATH']}",
    }


@pytest.fixture
def project(tmp_path):
    shutil.copytree(Path(__file__).with_name("consumer"), tmp_path, dirs_exist_ok=True)
    for name in ("adjacency_list.cpp", "dsp_main.cpp", "dsp.hpp"):
        shutil.copy(ROOT / "docs/examples" / name, tmp_path)
    return tmp_path


def assert_plans_its_own_graph(project):
    assert run("build/adjacency_list", cwd=project).splitlines()[:2] == [
        "group 0: [1]",
        "group 1: [3, 4]",
    ]


def assert_all_programs_work(project):
    assert_plans_its_own_graph(project)
    assert run("build/dsp", RESNET, "out.onnx", cwd=project) == run(
        ROOT / "build/docs/examples/dsp", RESNET, "expected.onnx", cwd=project
    )
    assert (project / "out.onnx").read_bytes() == (project / "expected.onnx").read_bytes()
    release = run("build/release", cwd=project).strip()
    assert release in run(ROOT / "build/tools/dagcut", "--version", cwd=project).split()


def test_a_cmake_project_links_the_installed_libraries(project, installed):
    del installed["PKG_CONFIG_PATH"]
    run("cmake", "-G", "Ninja", "-B", "build", cwd=project, env=installed)
    run("cmake", "--build", "build", cwd=project, env=installed)

    assert_all_programs_work(project)


def test_a_meson_project_links_the_installed_libraries(project, installed):
    run(MESON, "setup", "build", cwd=project, env=installed)
    run(MESON, "compile", "-C", "build", cwd=project, env=installed)

    assert_all_programs_work(project)


@pytest.mark.skipif(
    not all(Path("/usr/include", name).is_dir() for name in ("boost", "fmt")),
    reason="needs the system's GCC 16, pkg-config, Boost and fmt",
)
def test_the_core_builds_as_a_subproject_with_the_systems_boost_and_fmt_alone(project):
    (project / "subprojects").mkdir()
    (project / "subprojects/dagcut").symlink_to(ROOT)
    system = PLAIN | {"NINJA": str(TOOLCHAIN / "bin/ninja")}

    quick = ("-Ddagcut:optimization=0", "-Ddebug=false")
    run(MESON, "setup", "build", *quick, cwd=project, env=system)
    run(MESON, "compile", "-C", "build", "./adjacency_list", cwd=project, env=system)

    assert_plans_its_own_graph(project)
    assert str(TOOLCHAIN) not in (project / "build/compile_commands.json").read_text()
