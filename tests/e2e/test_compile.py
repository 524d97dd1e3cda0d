"""The compile cache and recovery, through `--compile`. Each run is a process of its own."""

import os
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from harness import TOY, model, subgraphs

CHAIN = """g (float[4] x) => (float[4] e) {
    a = Relu(x) b = Neg(a) c = Sigmoid(b) d = Add(c, a) e = Tanh(d) }"""
WEIGHT = np.arange(12, dtype=np.float32).reshape(3, 4)


def product(rows=2, weight=WEIGHT, names="xwy"):
    x, w, y = names
    made = model(f"g (float[{rows},3] {x}) => (float[{rows},4] {y}) {{ {y} = MatMul({x}, {w}) }}")
    made.graph.initializer.append(onnx.numpy_helper.from_array(weight, w))
    return made


@pytest.fixture
def kernels(dagcut, save, cache):
    """Compiles a model, always from one path, and returns how many kernels that took and loaded."""

    def run(source=None, *options, backend=TOY):
        path = save(source or product(), "model.onnx")
        done = dagcut.json("partition", path, "--backend", backend, "--compile", *options)
        assert not done["compilation"]["failures"]
        return done["compilation"]["compiled"], done["compilation"]["loaded"]

    return run


COMPILED, LOADED = (1, 0), (0, 1)


def test_p1_a_stale_cache(kernels, monkeypatch, tmp_path):
    assert kernels(product(), "-o", "out.onnx") == COMPILED
    assert subgraphs(tmp_path / "out.onnx") == ["{y}: (x, w) -> (y)"]
    assert kernels() == LOADED

    changed = WEIGHT.copy()
    changed.view(np.uint8)[1, 4] ^= 1
    assert kernels(product(weight=changed)) == COMPILED
    assert kernels(product(rows=5)) == COMPILED
    assert kernels(product(), "--option", "level=2") == COMPILED
    assert kernels(product(), "--option", "level=3") == COMPILED
    assert kernels() == LOADED
    monkeypatch.setenv("TOY_VERSION", "2")
    assert kernels() == COMPILED


def test_names_paths_and_the_order_of_options_do_not_count(dagcut, kernels, tmp_path):
    assert kernels(product(), "--option", "a=1", "--option", "b=2") == COMPILED
    other = tmp_path / "other.onnx"
    onnx.save(product(names="pqr"), other, save_as_external_data=True, size_threshold=0)
    plugin = shutil.copy(TOY, tmp_path / "copy.so")
    choice = ("--backend", plugin, "--compile", "--option", "b=2", "--option", "a=1")

    assert dagcut.json("partition", other, *choice)["compilation"]["loaded"] == 1


def test_a_changed_weights_file_compiles_again(dagcut, cache, tmp_path):
    stored = {"save_as_external_data": True, "size_threshold": 0, "location": "weights"}
    onnx.save(product(), tmp_path / "model.onnx", **stored)
    command = ("partition", "model.onnx", "--backend", TOY, "--compile")
    dagcut(*command)

    (tmp_path / "weights").write_bytes((WEIGHT + 1).tobytes())

    assert dagcut.json(*command)["compilation"]["compiled"] == 1


@pytest.mark.parametrize(
    "damage",
    [
        lambda _: b"",
        lambda whole: whole[:20],
        lambda whole: whole[:-1],
        lambda whole: whole + b"\0",
        lambda whole: b"X" + whole[1:],
        lambda whole: whole[:-1] + bytes([whole[-1] ^ 1]),
    ],
)
def test_a_damaged_entry_is_compiled_again_and_replaced(kernels, cache, damage):
    kernels()
    (entry,) = cache.iterdir()
    whole = entry.read_bytes()

    entry.write_bytes(damage(whole))

    assert kernels() == COMPILED
    assert kernels() == LOADED


def test_an_entry_under_the_name_of_another_is_not_used(kernels, cache):
    kernels(product(rows=5))
    (other,) = cache.iterdir()
    kernels()
    (entry,) = set(cache.iterdir()) - {other}

    other.replace(entry)

    assert kernels() == COMPILED


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir, lambda path: path.symlink_to("../moved")])
def test_an_entry_that_is_no_plain_file_is_not_used(kernels, cache, make):
    kernels()
    (entry,) = cache.iterdir()
    entry.rename(cache.parent / "moved")
    make(entry)

    assert kernels() == COMPILED
    assert list(cache.iterdir()) == [entry]


def test_the_cache_is_private_whatever_the_umask(dagcut, save, tmp_path, monkeypatch):
    monkeypatch.setenv("DAGCUT_CACHE_DIR", "outer/inner")

    dagcut("partition", save(product()), "--backend", TOY, "--compile", umask=0)

    made = [tmp_path / "outer", *sorted((tmp_path / "outer").rglob("*"))]
    assert [stat.S_IMODE(path.stat().st_mode) for path in made] == [0o700, 0o700, 0o600]


@pytest.mark.parametrize("bit", [stat.S_IWGRP, stat.S_IWOTH])
def test_what_others_can_write_is_not_used(kernels, cache, bit):
    kernels()
    (entry,) = cache.iterdir()
    entry.chmod(0o600 | bit)
    assert kernels() == COMPILED

    cache.chmod(0o700 | bit)
    assert kernels() == COMPILED
    assert kernels(product(rows=5)) == COMPILED
    assert list(cache.iterdir()) == [entry]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_what_others_own_is_not_used(kernels, cache):
    kernels()
    os.chown(next(cache.iterdir()), 12345, -1)
    assert kernels() == COMPILED
    assert kernels() == LOADED

    os.chown(cache, 12345, -1)
    assert kernels() == COMPILED


def test_a_folder_that_cannot_be_made_only_costs_time(kernels, cache):
    cache.write_text("a file is in the way")

    assert [kernels(), kernels()] == [COMPILED, COMPILED]
    assert cache.read_text() == "a file is in the way"


def test_a_folder_that_cannot_be_written_is_still_read(kernels, cache):
    kernels()
    cache.chmod(0o500)

    assert [kernels(), kernels(product(rows=5))] == [LOADED, COMPILED]


def test_where_the_cache_lives(kernels, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "xdg"))
    kernels()
    monkeypatch.setenv("DAGCUT_CACHE_DIR", "")
    kernels()
    monkeypatch.setenv("XDG_CACHE_HOME", "relative")
    kernels()

    folders = sorted(str(e.parent.relative_to(tmp_path)) for e in tmp_path.rglob("*.kernel"))
    assert folders == ["cache", "home/.cache/dagcut", "xdg/dagcut"]


def test_the_user_sets_the_cap(dagcut, kernels, cache, monkeypatch):
    monkeypatch.setenv("DAGCUT_CACHE_BYTES", "0")
    kernels()
    assert not cache.exists()

    monkeypatch.setenv("DAGCUT_CACHE_BYTES", "2000")
    for rows in range(1, 9):
        kernels(product(rows))
        assert 0 < sum(entry.stat().st_size for entry in cache.iterdir()) <= 2000
    assert kernels(product(8)) == LOADED

    monkeypatch.setenv("DAGCUT_CACHE_BYTES", "much")
    message = dagcut.fails("partition", "model.onnx", "--backend", TOY, "--compile")
    assert "DAGCUT_CACHE_BYTES cannot be 'much'" in message


def test_processes_share_a_cache(dagcut, save, cache):
    count = 40
    blocks = " ".join(f"a{i} = Add(x{i}, w{i}) x{i + 1} = Erf(a{i})" for i in range(count))
    source = model(f"g (float[4] x0) => (float[4] x{count}) {{ {blocks} }}")
    for i in range(count):
        source.graph.initializer.append(onnx.numpy_helper.from_array(WEIGHT[0] + i, f"w{i}"))
    command = ("partition", save(source), "--backend", TOY, "--compile")

    with ThreadPoolExecutor(4) as pool:
        runs = [run["compilation"] for run in pool.map(lambda _: dagcut.json(*command), range(4))]

    assert [run["compiled"] + run["loaded"] for run in runs] == [count] * 4
    assert [entry.suffix for entry in cache.iterdir()] == [".kernel"] * count
    assert dagcut.json(*command)["compilation"]["loaded"] == count


def test_recovery_names_the_node_and_regroups_the_rest(dagcut, save, cache):
    choice = ("--backend", TOY, "--compile", "--option", "fail=Sigmoid")

    result = dagcut.partition(save(CHAIN), *choice)

    assert subgraphs(result) == ["{a, b}: (x) -> (a, b)", "{d, e}: (c, a) -> (e)"]
    assert len(list(cache.iterdir())) == 2
    assert "Failed       'c' (Sigmoid): broken on purpose" in (
        dagcut("partition", save(CHAIN), *choice).stdout
    )
    assert "it does not compile: broken on purpose" in (
        dagcut("explain", save(CHAIN), *choice, "--node", "c").stdout
    )
    assert "it does not compile" in dagcut.fails("partition", save(CHAIN), *choice, "--require-all")


def test_recovery_names_nodes_that_only_fail_together(dagcut, save):
    options = ("--option", "fail=Neg", "--option", "together=Tanh")

    done = dagcut.json("partition", save(CHAIN), "--backend", TOY, "--compile", *options)

    assert done["compilation"]["failures"] == [
        {"nodes": ["b", "e"], "operators": ["Neg", "Tanh"], "cause": "broken on purpose"}
    ]
    assert done["offloaded"] == 3


def test_recovery_reaches_into_bodies(dagcut, save):
    source = """g (bool p, float[4] x) => (float[4] y) { y = If(p) <
        then_branch = t () => (float[4] b) { a = Neg(x) b = Tanh(a) },
        else_branch = e () => (float[4] c) { c = Relu(x) }> }"""

    done = dagcut.json(
        "partition", save(source), "--backend", TOY, "--compile", "--option=fail=Neg"
    )

    assert [failure["nodes"] for failure in done["compilation"]["failures"]] == [["a"]]
    assert done["subgraphs"] == 2


def test_advice_keeps_failed_nodes_on_the_host(dagcut, save):
    source = """g (float[4] x) => (float[4] e) {
        a = Relu(x) b = Neg(a) c = Relu(b) d = Erf(c) e = Relu(d) }"""

    done = dagcut.json("explain", save(source), "--backend", TOY, "--compile", "--option=fail=Neg")

    assert [(piece["op"], piece["subgraphs"]) for piece in done["advice"]] == [("Erf", 2)]


def test_a_later_backend_gets_what_did_not_compile(dagcut, save):
    choice = ("--backend", TOY, "--backend", "c_codegen", "--compile", "--option", "fail=Sigmoid")

    done = dagcut.json("partition", save(CHAIN), *choice)

    assert (done["offloaded"], done["subgraphs"], len(done["compilation"]["failures"])) == (5, 3, 1)


def test_open_shapes_wait(dagcut, save, kernels):
    command = ("partition", save(product(rows="n")), "--backend", TOY, "--compile")

    assert "1 subgraph will compile on first use; give --dim n=" in dagcut(*command).stdout
    assert kernels(product(rows="n"), "--dim", "n=2") == COMPILED


def test_which_backends_can_compile(dagcut, save):
    runs = {
        line.split()[0]: line.split()[1] == "runs"
        for line in dagcut("backends").stdout.splitlines()
    }

    assert (runs["c_codegen"], runs["fusion"]) == (True, False)
    message = dagcut.fails("partition", save(CHAIN), "--backend", "fusion", "--compile")
    assert "backend 'fusion' only partitions" in message
