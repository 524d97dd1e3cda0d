"""The wheel and `pip install git+file://...`, each in a new virtual environment."""

import itertools
import json

import onnx
import pytest
from outside import PLAIN, RESNET, ROOT, TOOLCHAIN, run

OPERATORS = "Conv,BatchNormalization,Relu"
PARTITION = f"len(dagcut.partition({str(RESNET)!r}, ops={OPERATORS!r}).subgraphs)"

# Each uses its own protobuf and its own operator schemas straight after it is imported.
USES = {
    "dagcut": f"assert {PARTITION} > 0",
    "onnx": f"onnx.shape_inference.infer_shapes(onnx.load({str(RESNET)!r}), strict_mode=True)",
    "onnxruntime": "onnxruntime.InferenceSession('tiny.onnx')",
    "torch": "assert torch._C.parse_ir('graph(%x):\\n  return (%x)') and torch.ones(2).sum() == 2",
}


def new_environment(folder):
    run("python3", "-m", "venv", "venv", cwd=folder)
    return folder / "venv/bin"


def assert_partitions_from_python_and_the_command(programs):
    def count(command):
        printed = run(command, "partition", RESNET, "--ops", OPERATORS, "--json", cwd=programs)
        return json.loads(printed)["subgraphs"]

    expected = count(ROOT / "build/tools/dagcut")
    assert count(programs / "dagcut") == expected
    script = f"import dagcut; print({PARTITION})"
    assert int(run(programs / "python", "-c", script, cwd=programs)) == expected


@pytest.fixture(scope="module")
def with_wheel(tmp_path_factory):
    """The programs of an environment that has the wheel and what it requires."""
    folder = tmp_path_factory.mktemp("wheel")
    programs = new_environment(folder)
    build = ("wheel", "--no-deps", "-Csetup-args=-Dwerror=true", ROOT)
    run(programs / "pip", *build, cwd=folder, env=PLAIN | {"DAGCUT_ENV": str(TOOLCHAIN)})
    (wheel,) = folder.glob("dagcut-*manylinux*.whl")
    run(programs / "pip", "install", wheel, cwd=folder)
    return programs


def test_the_wheel_partitions_from_python_and_the_command(with_wheel):
    assert_partitions_from_python_and_the_command(with_wheel)


def test_the_wheel_finds_its_plugins(with_wheel):
    script = "import dagcut; print(dagcut.backends())"
    for command in ([with_wheel / "dagcut", "backends"], [with_wheel / "python", "-c", script]):
        listing = run(*command, cwd=with_wheel)
        assert "c_codegen" in listing
        assert "Not available" not in listing


def test_the_wheel_runs_a_model_in_the_latest_onnx_runtime(with_wheel):
    run(with_wheel / "pip", "install", "onnxruntime", cwd=with_wheel)
    script = f"""if True:
        import dagcut, numpy
        image = numpy.ones((1, 3, 224, 224), "float32")
        result = dagcut.ort.compare({str(RESNET)!r}, "onednn", {{"gpu_0/data_0": image}})
        print(bool(result), result.placement.offloaded_share > 0.95, result.placement.failures)
    """
    assert run(with_wheel / "python", "-c", script, cwd=with_wheel) == "True True []\n"


def test_the_wheel_needs_only_the_c_library_and_shares_no_cpp_symbol(with_wheel):
    (package,) = with_wheel.parent.glob("lib/*/site-packages/dagcut")
    binaries = [*package.glob("*.so"), package / "dagcut", *package.parent.glob("dagcut.libs/*")]

    loaded = run("ldd", *binaries, cwd=package).splitlines()
    outside = {line.split(".")[0].strip() for line in loaded if "=>" in line}
    outside = {name for name in outside if not name.endswith("-dagcut")}
    symbols = run("nm", "--dynamic", "--portability", *binaries, cwd=package)

    assert outside <= {"libc", "libm", "libdl", "librt", "libpthread"}
    assert not [line for line in loaded if "not found" in line or str(TOOLCHAIN) in line]
    # The weak ones are optional hooks, which nothing defines.
    rows = [line.split() for line in symbols.splitlines() if line.startswith("_Z")]
    assert not [name for name, kind, *_ in rows if kind != "w"]
    assert (package / "py.typed").exists()
    assert (package / "_native.pyi").exists()


def test_the_wheel_imports_beside_onnx_onnxruntime_and_torch_in_any_order(with_wheel):
    run(with_wheel / "pip", "install", "onnx", "onnxruntime", "torch", cwd=with_wheel)
    tiny = '<ir_version: 8, opset_import: ["": 18]> g (float[2] x) => (float[2] y) { y = Relu(x) }'
    onnx.save(onnx.parser.parse_model(tiny), with_wheel / "tiny.onnx")
    together = (
        "result = dagcut.partition(onnx.load('tiny.onnx'), ops=['Relu']);"
        "onnx.checker.check_model(result.model, full_check=True);"
        "session = onnxruntime.InferenceSession(result.model.SerializeToString());"
        "print(session.run(None, {'x': torch.tensor([-1.0, 2.0]).numpy()})[0].tolist())"
    )

    for order in itertools.permutations(USES):
        script = "".join(f"import {name}; {USES[name]}\n" for name in order) + together
        assert run(with_wheel / "python", "-c", script, cwd=with_wheel) == "[0.0, 2.0]\n", order


def test_pip_installs_from_git_with_no_toolchain(tmp_path):
    programs = new_environment(tmp_path)

    run(programs / "pip", "install", f"git+{ROOT.as_uri()}", cwd=tmp_path)

    assert_partitions_from_python_and_the_command(programs)
