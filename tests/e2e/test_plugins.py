"""Plugins through the command. The C ones are built here, against the installed headers alone."""

import json
import subprocess
from collections import Counter

import pytest
from harness import BUILD, LIGHT_MODELS, ROOT, load, subgraphs

RESNET = LIGHT_MODELS / "light_resnet50.onnx"
EXAMPLE = (ROOT / "docs/examples/vpu_plugin.c").read_text()
DSP = BUILD / "docs/examples/dsp_plugin.so"
STRICT = ("-Wall", "-Wextra", "-Wpedantic", "-Werror")
TOY = (ROOT / "tests/runtime/toy.c").read_text()
C1 = "g (float[4] x) => (float[4] c) { a = Relu(x) b = Sigmoid(a) c = Add(a, b) }"


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


@pytest.fixture(scope="module")
def headers(tmp_path_factory):
    """The compiler's flag for a fresh installation's headers."""
    folder = tmp_path_factory.mktemp("installed")
    run("meson", "install", "-C", BUILD, "--no-rebuild", "--tags=devel", f"--destdir={folder}")
    return f"-I{next(folder.glob('**/include'))}"


@pytest.fixture
def plugin(headers, tmp_path):
    """Builds C source into a library in the test's folder, and returns its name."""

    def build(source=EXAMPLE, name="vpu.so"):
        flags = ("-std=c23", "-shared", "-fPIC", *STRICT, headers)
        run("gcc", *flags, "-xc", "-", "-o", tmp_path / name, "-lm", input=source)
        return name

    return build


def test_p2_a_plugin_gives_the_result_of_c1(dagcut, save, plugin):
    result = dagcut.partition(save(C1), "--backend", plugin(), accepts={"Relu", "Add"}.__contains__)

    assert subgraphs(result) == ["{a}: (x) -> (a)", "{c}: (a, b) -> (c)"]


def test_a_table_from_before_compilers_loads_and_nothing_past_it_is_read(dagcut, save, plugin):
    older = "{1, DAGCUT_SIZE_WITH(DagcutBackend, price)}"
    library = plugin(TOY.replace("DAGCUT_TABLE(DagcutBackend)", older))
    command = ("partition", save(C1), "--backend", library)

    assert dagcut.json(*command)["offloaded"] == 3
    assert "only partitions" in dagcut.fails(*command, "--compile")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (".run = run", ".run = true ? nullptr : run", "needs `version`, `compile` and `run`"),
        (".load = load", ".load = true ? nullptr : load", "has `save`, but no `load`"),
        ("DAGCUT_TABLE(DagcutCompiler)", "{1, 16}", "the DagcutCompiler table is for"),
    ],
)
def test_an_incomplete_compiler_is_refused(dagcut, save, plugin, old, new, cause):
    assert cause in dagcut.fails("partition", save(C1), "--backend", plugin(TOY.replace(old, new)))


def test_p2_another_version_is_refused(dagcut, save, plugin):
    source = EXAMPLE.replace("DAGCUT_TABLE(DagcutPlugin)", "{2, sizeof(DagcutPlugin)}")

    message = dagcut.fails("partition", save(C1), "--backend", plugin(source))

    assert "vpu.so: the DagcutPlugin table is for interface version 2" in message
    assert "this dagcut has version 1" in message


@pytest.mark.parametrize("table", ["Plugin", "Backend", "Property", "Selector"])
def test_p2_a_short_table_is_refused(dagcut, save, plugin, table):
    source = EXAMPLE.replace(f"DAGCUT_TABLE(Dagcut{table})", "{1, 16}")

    message = dagcut.fails("partition", save(C1), "--backend", plugin(source))

    assert "vpu.so: " in message
    assert (
        f"Dagcut{table} table is for interface version 1, and this dagcut has version 1" in message
    )
    assert "bytes, not 16" in message


def test_what_is_not_a_plugin_is_refused_with_the_cause(dagcut, save, plugin, tmp_path):
    (tmp_path / "text.so").write_text("not a library")
    (tmp_path / "folder.so").mkdir()
    unlinked = "void driver(void); void use(void) { driver(); }"
    causes = {
        "missing.so": "there is no such file",
        "libm.so.6": "there is no such file",  # The system's folders are not searched.
        "folder.so": "it is not a file",
        "text.so": "it cannot be loaded",
        plugin(unlinked, "unlinked.so"): "undefined symbol: driver",
        plugin("int other;", "other.so"): "does not export the symbol 'dagcut_plugin'",
        plugin("void* dagcut_plugin(unsigned) { return 0; }", "null.so"): "table is null",
    }
    for name, cause in causes.items():
        message = dagcut.fails("partition", save(C1), "--backend", name)
        assert message.startswith(f"error: {name}: ")
        assert cause in message


def test_the_c_example_fuses_convolutions_and_reads_options(dagcut, save, plugin):
    vpu = plugin()
    chains = save(
        """g (float[1,1,4,4] x, float[1,1,1,1] w) => (float[1,1,4,4] f) {
             a = Conv(x, w) b = Relu(a) c = Conv(b, w) d = Relu(c) e = Add(c, d) f = Relu(e) }"""
    )

    result = dagcut.partition(chains, "--backend", vpu, grouping="each")
    assert [node.name for node in load(result).graph.node] == ["conv_relu_0", "conv_1", "vpu_2"]
    assert dagcut.json("partition", chains, "--backend", vpu, "--option=slots=1")["subgraphs"] == 5

    message = dagcut.fails("partition", chains, "--backend", vpu, "--option=slots=many")
    assert "backend 'vpu', property 'programs': slots is not a positive integer" in message
    assert "help: try --option slots=8" in message
    typo = dagcut.fails("partition", chains, "--backend", vpu, "--option=slot=1", status=2)
    assert "the nearest name is 'slots'" in typo


def test_a_plugins_reason_reaches_the_user(dagcut, save, plugin):
    integers = save("g (int32[4] x) => (int32[4] a) { a = Add(x, x) }")

    message = dagcut.fails("partition", integers, "--backend", plugin(), "--require-all")

    assert "constraint failed: its input is not float32" in message


def test_a_cpp_backend_writes_the_same_bytes_as_a_plugin_and_linked_in(dagcut, tmp_path):
    run(BUILD / "docs/examples/dsp", RESNET, tmp_path / "linked.onnx")

    result = dagcut.partition(RESNET, "--backend", DSP, grouping="each")

    assert result.read_bytes() == (tmp_path / "linked.onnx").read_bytes()
    assert Counter(node.domain for node in load(result).graph.node)["dagcut.dsp"] == 69


def test_no_plan_makes_dagcut_load_a_plugin(dagcut, plugin, tmp_path):
    telltale = '[[gnu::constructor]] static void tell() { fclose(fopen("loaded", "w")); }'
    vpu = plugin(EXAMPLE + telltale)
    dagcut("partition", RESNET, "--backend", vpu, "--plan", "plan.json", "-o", "first.onnx")
    (tmp_path / "loaded").unlink()
    plan = (tmp_path / "plan.json").read_text()
    (tmp_path / "named.json").write_text(plan.replace('"vpu"', json.dumps(f"./{vpu}")))

    assert "--backend" in dagcut.fails("apply", RESNET, "plan.json", "-o", "again.onnx")
    assert f"./{vpu}" in dagcut.fails("apply", RESNET, "named.json", "-o", "again.onnx")
    assert not (tmp_path / "loaded").exists()

    dagcut("apply", RESNET, "plan.json", "-o", "again.onnx", "--backend", vpu)
    assert (tmp_path / "again.onnx").read_bytes() == (tmp_path / "first.onnx").read_bytes()


@pytest.mark.parametrize("library", [BUILD / "libdagcut-c.so", DSP])
def test_shared_libraries_export_c_alone(library):
    symbols = run("nm", "--dynamic", "--defined-only", "--format=just-symbols", library).split()
    declared = "".join(path.read_text() for path in (ROOT / "include/dagcut/c").glob("*.h"))

    assert symbols
    assert [name for name in symbols if f" {name}(" not in declared] == []


def test_a_c99_program_can_use_every_header_and_the_library(headers, tmp_path):
    includes = "".join(
        f"#include <dagcut/c/{path.name}>\n" for path in (ROOT / "include/dagcut/c").glob("*.h")
    )
    source = """int main(void) {
      DagcutError error;
      const DagcutText release = dagcut_release();
      if (dagcut_require_interface(DAGCUT_INTERFACE_VERSION, NULL) != DAGCUT_OK) return 1;
      if (dagcut_require_interface(7, &error) != DAGCUT_FAILED) return 2;
      printf("dagcut %.*s\\n%s", (int)release.size, release.data, error.message);
    }"""
    linking = (f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-ldagcut-c", "-o", tmp_path / "program")
    run("gcc", "-std=c99", *STRICT, headers, "-xc", "-", *linking, input=includes + source)

    release, message = run(tmp_path / "program").splitlines()

    assert release == run(BUILD / "tools/dagcut", "--version").strip()
    assert message == "the program is for interface version 7, and this dagcut has version 1"


def test_check_backend_finds_a_missing_reset_as_the_manual_shows(dagcut, plugin):
    forgetful = plugin(EXAMPLE.replace("*(Chain*)state = (Chain){};", "(void)state;"))

    result = dagcut("check-backend", forgetful, status=1)

    assert "error: backend 'vpu' has 1 fault" in result.stderr
    assert result.stdout in (ROOT / "docs/check-backend.md").read_text()
