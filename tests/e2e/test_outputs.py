"""Whatever stops a command that writes, each file is as it was, or else new and whole."""

import ctypes
import os
import re
import resource
import signal

import dagcut as library
import numpy as np
import onnx
import pytest
from harness import model, subgraphs
from samples import ladder, saved

NETWORK = """
    g (float[64] x) => (float[64] y) {
        a = Add(x, w)  b = Sigmoid(a)  c = Mul(b, inside)
        size = Shape(unused)  y = Reshape(c, size)
    }"""
CUT = "in/model.onnx --ops Add,Mul"
WRITERS = [
    f"partition {CUT} -o out/m.onnx --plan out/plan.json --report out/r.html --split out/parts",
    f"partition {CUT} -o in/model.onnx",
    f"explain {CUT} --report out/r.dot",
    "apply in/model.onnx in/plan.json -o out/m.dagcut",
    "inline in/model.onnx -o out/m.onnx",
    "convert in/model.onnx out/m.dagcut.json",
    "convert in/symbol.json out/m.json",
    "convert in/a.tvm_meta.json out/m.meta",
]


def files_in(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    return {path: path.read_bytes() for path in files}


@pytest.fixture
def before(dagcut, tmp_path):
    """Makes the inputs and some older outputs. The weights files are named like reports."""
    for name in ("in", "out"):
        (tmp_path / name).mkdir()
    network = model(NETWORK)
    for name, location in ("w", "w.dot"), ("unused", "unused.dot"), ("inside", None):
        weight = onnx.numpy_helper.from_array(np.arange(64, dtype="f4"), name)
        if location:
            onnx.external_data_helper.set_external_data(weight, location)
        network.graph.initializer.append(weight)
    onnx.save(network, tmp_path / "in/model.onnx")
    (tmp_path / "in/npu.toml").write_text('name = "npu"\nops = ["Add"]\n')
    saved(tmp_path / "in/symbol.json", ladder())
    saved(tmp_path / "in/types.json", [])
    saved(tmp_path / "in/a.tvm_meta.json", {"func_info": {"k": {"name": "", "arg_types": []}}})
    dagcut("partition", *CUT.split(), "--plan", "in/plan.json")
    (tmp_path / "in/link").symlink_to("model.onnx")
    (tmp_path / "in/plan").symlink_to("plan.json")
    for name in ("m.onnx", "m.dagcut", "m.dagcut.json", "m.json", "m.meta", "r.html", "r.dot"):
        (tmp_path / "out" / name).write_text("older")
    return files_in(tmp_path)


def limit_file_size(most, fatal):
    """The kernel kills a process as it writes past the limit, or else fails the write."""

    def apply():
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if fatal else signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (most, most))

    return apply


def obey_permissions():
    """Even as root, which loses CAP_DAC_OVERRIDE at the next exec."""
    capbset_drop, dac_override = 24, 1
    if os.geteuid() == 0:
        assert ctypes.CDLL(None).prctl(capbset_drop, dac_override, 0, 0, 0) == 0


@pytest.mark.parametrize("command", WRITERS)
def test_a_kill_or_a_full_disk_changes_no_file(dagcut, tmp_path, before, command):
    dagcut(*command.split())
    complete = files_in(tmp_path)
    written = [path for path in complete if complete[path] != before.get(path)]
    for path in written:
        path.write_bytes(before[path]) if path in before else path.unlink()
    sizes = sorted(len(complete[path]) for path in written)

    for most in {0, sizes[0] // 2, sizes[len(sizes) // 2] - 1, sizes[-1] - 1}:
        message = dagcut.fails(*command.split(), preexec_fn=limit_file_size(most, fatal=False))
        assert "File too large" in message
        assert files_in(tmp_path) == before

        dagcut(*command.split(), status=-signal.SIGXFSZ, preexec_fn=limit_file_size(most, True))
        unfinished = list(tmp_path.rglob(".dagcut-*.tmp"))
        assert unfinished
        for path in unfinished:
            path.unlink()
        assert files_in(tmp_path) == before


@pytest.mark.parametrize("command", WRITERS)
@pytest.mark.parametrize("locked", ["*/", "*/*"], ids=["folders", "files"])
def test_what_is_read_only_stays_as_it_is(dagcut, tmp_path, before, command, locked):
    for path in tmp_path.glob(locked):
        path.chmod(0o555)
    assert "Permission denied" in dagcut.fails(*command.split(), preexec_fn=obey_permissions)
    assert files_in(tmp_path) == before


@pytest.mark.parametrize(
    "command",
    [
        f"partition {CUT} --plan in/model.onnx",
        f"partition {CUT} --plan in/link",
        f"partition {CUT} --plan in/w.dot",
        f"partition {CUT} --report in/w.dot",
        f"partition {CUT} --fold-shapes -o in/unused.dot",
        "partition in/link --ops Add --plan in/model.onnx",
        "partition in/model.onnx --backend in/npu.toml --plan in/npu.toml",
        "partition in/symbol.json --types in/types.json --ops relu -o in/types.json",
        f"explain {CUT} --report in/w.dot",
        "apply in/model.onnx in/plan.json -o in/plan",
        "apply in/model.onnx in/plan.json -o in/w.dot",
        "inline in/model.onnx -o in/w.dot",
        "inline in/symbol.json --types in/types.json -o in/types.json",
        "convert in/model.onnx in/w.dot --to dagcut",
        "convert in/model.onnx in/unused.dot --fold-shapes",
        "convert in/symbol.json --types in/types.json in/types.json",
    ],
)
def test_no_output_replaces_an_input(dagcut, tmp_path, before, command):
    assert re.search("would (be )?overwrit", dagcut.fails(*command.split()))
    assert files_in(tmp_path) == before


def test_no_part_of_a_split_replaces_the_model(dagcut, tmp_path, before):
    part = (tmp_path / "in/model.onnx").rename(tmp_path / "in/ops_0.onnx")
    before = files_in(tmp_path)
    assert "would overwrite" in dagcut.fails("partition", part, "--ops", "Add", "--split", "in")
    assert files_in(tmp_path) == before


def test_a_model_may_replace_itself(dagcut, tmp_path, before):
    path = tmp_path / "in/model.onnx"
    dagcut("partition", *CUT.split(), "-o", path)
    assert len(subgraphs(path)) == 2
    dagcut("convert", path, path)
    dagcut("inline", path, "-o", path)
    assert files_in(tmp_path) == before


def test_python_spares_the_inputs_too(tmp_path, before, monkeypatch):
    monkeypatch.chdir(tmp_path / "in")
    graph = library.load("model.onnx", fold_shapes=True)
    result = library.partition("model.onnx", backend="npu.toml", fold_shapes=True)
    library.partition("symbol.json", ops="relu").save(plan="relu.json")
    applied = library.apply("symbol.json", "relu.json", types="types.json")
    before = files_in(tmp_path)
    monkeypatch.chdir(tmp_path)
    for write in (
        lambda: graph.inline().save("in/unused.dot"),
        lambda: library.partition(graph, ops="Add").save(plan="in/model.onnx"),
        lambda: result.graph.save("in/npu.toml"),
        lambda: result.save(plan="in/unused.dot"),
        lambda: result.report("in/w.dot"),
        lambda: library.explain("in/model.onnx", ops="Add").report("in/w.dot"),
        lambda: applied.save("in/types.json"),
        lambda: applied.save("in/relu.json"),
    ):
        with pytest.raises(library.Error, match="would overwrite the input"):
            write()
    assert files_in(tmp_path) == before
