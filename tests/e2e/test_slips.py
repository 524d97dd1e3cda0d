"""Slips in a backend file or a command do no silent harm."""

import json
import resource

import dagcut as api
import pytest
from harness import model

GEMM = """g (float[2,2] x) => (float[2,2] y) <float[2,2] w = {1, 2, 3, 4}> {
    a = Gemm(x, w)
    y = Relu(a)
}"""


OPS = 'ops = ["Gemm"]\n'
PATTERN = 'grouping = "each"\n[[pattern]]\nname = "p"\nchain = ["Gemm", "Relu"]\n'
CALLS = """g (float[4] x) => (float[4] y) {
    [first] a = local.Scale(x)
    y = local.Twice(a)
}
<domain: "local", opset_import: ["": 18]>
Scale (v) => (r) {
    k = Constant<value = float[4] {1, 2, 3, 4}>()
    m = Mul(v, k)
    r = Relu(m)
}
<domain: "local", opset_import: ["": 18, "local": 1]>
Twice (v) => (r) {
    s = local.Scale(v)
    r = local.Scale(s)
}"""


@pytest.fixture
def under(dagcut, save, tmp_path):
    """Partitions GEMM by a backend file, and returns how many nodes it took, and the warnings."""

    def partition(settings):
        (tmp_path / "b.toml").write_text(f'name = "b"\n{settings}')
        result = dagcut("partition", save(GEMM), "--backend", "b.toml", "--json")
        return json.loads(result.stdout)["offloaded"], result.stderr

    return partition


@pytest.mark.parametrize(
    ("default", "own"),
    [
        ("constant_inputs = [0]", "constant_inputs = [1]"),
        ("constant_inputs = [0]", "constant_inputs = false"),
        ("not = { rank = 2 }", "not = false"),
        ("any_of = [{ rank = 3 }]", "any_of = false"),
        ('domain = "x"', "domain = false"),
        ("attributes.transA = 1", "attributes = false"),
        ("attributes.transA = 1", "attributes.transA = { may_be_absent = true }"),
    ],
)
def test_an_operators_key_replaces_the_default(under, default, own):
    settings = f'ops = ["Gemm"]\n[defaults]\n{default}\n'

    assert under(settings) == (0, "")
    assert under(f"{settings}[op.Gemm]\n{own}") == (1, "")


def test_a_table_with_a_domain_lies_over_the_one_without(under):
    settings = 'ops = ["Gemm"]\n[op.Gemm]\nrank = 3\n[op."ai.onnx.Gemm"]\n'

    assert under(settings + "static_shapes = true") == (0, "")
    assert under(settings + "rank = 2") == (1, "")


def test_costs_know_an_operator_by_its_domain_too(under):
    settings = 'ops = ["Gemm"]\n[costs.host.op]\nGemm = 1\n[costs.device.op]\n"ai.onnx.Gemm" = '

    assert (under(settings + "0.5"), under(settings + "2")) == ((1, ""), (0, ""))


@pytest.mark.parametrize(
    ("settings", "warning"),
    [
        ('except_ops = ["Relu"]\n[op.Gmem]\nrank = 3', "'Gmem'; the nearest name is 'Gemm'"),
        ('ops = ["Gemm"]\n[op."ai.onx.Gemm"]\nrank = 3', "the nearest name is 'ai.onnx.Gemm'"),
        ('ops = ["Gemm"]\n[limits]\npinned = ["y", "z"]', "no node to pin is named 'z'"),
        ('ops = ["Gemm"]\nenable = false', "backend 'b' is skipped, as it is not enabled"),
        (OPS + "[op.Gemm]\nattributes.transa = 0", "of Gemm is named 'transa'; the nearest"),
        (OPS + "[op.Gemm]\nnot.attributes.group = 1", "no attribute of Gemm is named 'group'"),
        (OPS + "[defaults]\nany_of = [{ attributes.alhpa = 1 }]", "the nearest name is 'alpha'"),
        (PATTERN + "where.Gemm.attributes.betta = 1", "the nearest name is 'beta'"),
        (OPS + "[costs]\ndevice.op.Gmem = 1", "'Gmem'; the nearest name is 'Gemm'"),
        (OPS + "[costs]\nhost.node = { b = 1, c = 1 }", "time is named 'b' (the first of 2 such"),
    ],
)
def test_what_can_have_no_effect_gets_a_warning(under, settings, warning):
    (line,) = under(settings)[1].splitlines()

    assert warning in line


@pytest.mark.parametrize(
    "settings",
    [
        OPS + "[op.Gemm]\nattributes.broadcast = { may_be_absent = true }",  # Gone since opset 7.
        OPS + "[defaults]\nattributes.group = { may_be_absent = true }",
        'ops = ["Gemm", "Conv"]\n[op.Conv]\nattributes.group = 1',
    ],
)
def test_an_attribute_for_other_models_gets_no_warning(under, settings):
    assert under(settings) == (1, "")


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("refin=true", "no backend has the option 'refin'\n  help: the nearest name is 'refine'"),
        (
            "relax=op.Gemm.rnak",
            "'op.Gemm.rnak' to relax\n  help: the nearest name is 'op.Gemm.rank'",
        ),
    ],
)
def test_an_option_that_nothing_reads_is_refused(dagcut, save, tmp_path, option, message):
    (tmp_path / "b.toml").write_text(f'name = "b"\n{OPS}[op.Gemm]\nrank = 3')
    choice = ("--backend", "b.toml", "--option", option)

    assert message in dagcut.fails("partition", save(GEMM), "--backend=fusion", *choice, status=2)
    assert message in dagcut.fails("check-backend", *choice[1:], status=2)


@pytest.mark.parametrize("backend", api.backends())
def test_each_backend_that_comes_with_dagcut_lists_its_options(dagcut, save, backend):
    choice = ("--backend", backend, "--option", "precison=bf16")

    assert "'precison'" in dagcut.fails("partition", save(GEMM), *choice, status=2)


def test_only_a_backend_that_lists_its_options_has_the_others_refused():
    def run(attributes, **options):
        relus = api.CreateProperty("relus", lambda node: node.op == "Relu")
        backend = api.Backend("b", [relus], attributes=attributes)
        return api.partition(model(GEMM), ops="Gemm", backend=backend, options=options)

    assert len(run({}, tiel=4, relax="any").subgraphs) == 2
    assert len(run({"options": ["tile", "relax"]}, tile=4, relax="any").subgraphs) == 2
    for listed in (["tile"], []):
        with pytest.raises(api.Error, match="no backend has the option 'tiel'"):
            run({"options": listed}, tiel=4)


def test_explain_names_a_backend_that_was_skipped(dagcut, save, tmp_path):
    (tmp_path / "b.toml").write_text(f'name = "b"\ndevice = "npu"\n{OPS}')
    ask = ("explain", save(GEMM), "--backend=b.toml", "--backend=fusion", "--option=device=gpu")
    cause = "backend 'b' is skipped, as its device is 'npu', not 'gpu'"

    reasons = {each["op"]: each for each in dagcut.json(*ask)["reasons"]}
    assert (reasons["Gemm"]["constraint"], reasons["Gemm"]["detail"]) == ("device", cause)
    assert reasons["Relu"]["reason"] == "operator not listed"
    assert cause in dagcut(*ask, "--node", "a").stdout
    assert dagcut.json(*ask, "--node", "a")["nodes"][0]["refusals"][0]["detail"] == cause


def test_a_fault_in_a_backends_attributes_names_the_backend(dagcut, save, tmp_path):
    (tmp_path / "b.toml").write_text(f'name = "b"\ndevice = "npu"\n{OPS}')
    message = dagcut.fails("partition", save(GEMM), "--backend=b.toml", "--option=device=1")

    assert "backend 'b', property 'b': " in message


@pytest.mark.parametrize(
    ("pin", "host"), [("first", "Scale"), ("a", "Scale"), ("y", "Twice"), ("Twice/s", "Scale")]
)
def test_a_pinned_call_stays_whole_on_the_host(dagcut, save, tmp_path, pin, host):
    source = save(model(CALLS, domains=["local"]))
    result = dagcut.partition(source, "--ops", "Mul,Relu", "--pin", pin, "--plan", "plan.json")

    assert dagcut.json("apply", source, "plan.json", "-o", "o.onnx")["host_operators"] == {host: 1}
    assert (tmp_path / "o.onnx").read_bytes() == result.read_bytes()


@pytest.mark.parametrize(("most", "offloaded", "subgraphs"), [(48, 2, 1), (47, 2, 2), (31, 1, 1)])
def test_weights_inside_a_kept_function_count(dagcut, save, most, offloaded, subgraphs):
    source = save(model(CALLS, domains=["local"]))
    summary = dagcut.json("partition", source, "--ops", "Scale,Twice", "--max-weight-bytes", most)

    assert (summary["offloaded"], summary["subgraphs"]) == (offloaded, subgraphs)


def test_splitting_needs_few_open_files(dagcut, save, tmp_path):
    steps = " ".join(f"v{i + 1} = {'Relu' if i % 2 else 'Neg'}(v{i})" for i in range(60))
    chain = save(f"g (float[2] v0) => (float[2] v60) {{ {steps} }}")

    def few_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))

    dagcut("partition", chain, "--ops", "Relu", "--split", "parts", preexec_fn=few_files)

    assert len(list(tmp_path.glob("parts/*.onnx"))) == 60
