"""The reports, as Chromium and Graphviz see them."""

import json
import os
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from browser import Browser, find_chromium
from harness import LIGHT_MODELS, model
from onnx import helper

RESNET = LIGHT_MODELS / "light_resnet50.onnx"

AWKWARD_NAMES = [
    "</script><script>document.title='owned'</script>",
    '<!--<script> "quoted" \\N &lt; /*DATA*/ \\',
    "<img src=x onerror=alert(1)>",
    "\x1b[31mred\u202e\n",
]
SHOWN_NAMES = [*AWKWARD_NAMES[:3], "\\u{1b}[31mred\\u{202e}\\n"]


def installed(path, name):
    if not path and not os.environ.get("CI"):
        pytest.skip(f"{name} is not installed")
    assert path, f"CI must install {name}"
    return path


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    opened = Browser(installed(find_chromium(), "Chromium"), tmp_path_factory.mktemp("profile"))
    yield opened
    opened.close()


@pytest.fixture
def show(browser, dagcut, tmp_path):
    """Opens the report of a run. It must load nothing else, and leave the console empty."""
    page = tmp_path / "report.html"

    def open_report(*arguments):
        summary = dagcut.json("partition", *arguments, "--report", page)
        browser.open(page)
        return summary

    yield open_report
    browser.evaluate("0")
    assert browser.problems == []
    assert [url for url in browser.requests if not url.startswith("data:")] == [page.as_uri()]


@pytest.fixture
def graphviz():
    program = installed(shutil.which("dot"), "Graphviz")
    return lambda path, kind: subprocess.check_output([program, f"-T{kind}", path], text=True)


def chain(operators, names=None):
    result = model("g (float[4] v0) => (float[4] y) { y = Identity(v0) }")
    del result.graph.node[:]
    for i, op in enumerate(operators):
        name = names[i] if names else f"n{i}"
        result.graph.node.append(helper.make_node(op, [f"v{i}"], [f"v{i + 1}"], name))
    result.graph.output[0].name = f"v{len(operators)}"
    return result


def test_the_page_can_be_searched_and_clicked(browser, show):
    summary = show(RESNET, "--except-ops", "Sum,MaxPool")

    assert browser.text("#figures strong") == str(summary["subgraphs"]) == "18"
    assert browser.text("#advice .rank").split() == ["Accept", "Sum", "18", "→", "2"]
    assert browser.text("#matches") == f"{summary['nodes']} nodes"

    browser.type("#search", "maxpool")
    assert [row[1:] for row in browser.rows("#nodes")] == [
        ["MaxPool", "host", "operator not listed"]
    ]
    browser.type("#search", "no such node")
    assert browser.rows("#nodes") == []

    browser.click("#timeline", across=0.005)
    assert browser.text("#detail-name") == "ops_0"
    assert browser.rows("#inputs")[0] == ["gpu_0/data_0", "float32[1,3,224,224]", "602 kB"]
    assert [row[1:] for row in browser.rows("#outputs")] == [["float32[1,64,112,112]", "3.21 MB"]]
    assert [row[1] for row in browser.rows("#members")][-3:] == [
        "Conv",
        "BatchNormalization",
        "Relu",
    ]
    browser.click("#next")
    assert browser.text("#detail-name") == "ops_1"

    browser.type("#search", "Gemm")
    browser.click("#nodes .row button")
    assert browser.text("#detail-name") == "ops_17"
    browser.click("#reasons .rank")
    assert browser.text("#matches") == f"16 of {summary['nodes']} nodes"


def test_a_large_model_makes_a_small_document(browser, show, save):
    show(save(chain(["Relu", "Neg", "Abs", "Relu", "Tanh"] * 20_000)), "--except-ops", "Tanh")

    browser.evaluate("document.querySelector('#nodes').scrollTop = 1e9")
    assert browser.rows("#nodes")[-1] == ["n99999", "Tanh", "host", "operator not listed"]
    browser.click("#zoom-all")
    browser.type("#search", "n77777")
    browser.click("#nodes .row button")
    assert browser.text("#detail-name") == "ops_15555"
    assert [row[0] for row in browser.rows("#members")] == [f"n{i}" for i in range(77775, 77779)]
    assert browser.evaluate("document.querySelectorAll('*').length") < 1000


@pytest.mark.parametrize("refused", ["Relu", "Neg"])
def test_all_or_nothing_offloaded(browser, show, save, refused):
    summary = show(save(chain(["Relu"])), "--except-ops", refused)

    browser.click("#timeline")
    assert browser.evaluate("document.querySelector('#detail').hidden") == (refused == "Relu")
    assert browser.text("#figures strong") == str(summary["subgraphs"])


def test_names_stay_text_in_the_page(browser, show, save):
    awkward = chain(["Relu", "Relu", "<b>Op</b>", "Relu"], AWKWARD_NAMES)
    awkward.graph.node[2].domain = "custom"
    awkward.opset_import.add(domain="custom", version=1)
    show(save(awkward, "<i>model.onnx"), "--ops", "Relu")

    assert [row[0] for row in browser.rows("#nodes")] == SHOWN_NAMES
    assert browser.evaluate("document.title") == "<i>model.onnx · dagcut"
    assert "Accept <b>Op</b>" in browser.text("#advice")
    browser.click("#timeline", across=0.01)
    assert [row[0] for row in browser.rows("#members")] == SHOWN_NAMES[:2]
    assert browser.evaluate("document.querySelectorAll('script, img, i').length") == 2


def test_graphviz_gets_a_cluster_for_each_subgraph(dagcut, save, graphviz, tmp_path):
    source = save("""g (float[4] x, bool p) => (float[4] c) {
        a = Relu(x)  b = Neg(a)
        r = If(p) <then_branch = t () => (float[4] u) { t = Relu(b)  u = Tanh(t) },
                   else_branch = e () => (float[4] v) { v = Tanh(x) }>
        c = Add(a, r) }""")
    dagcut("partition", source, "--ops", "Relu,Neg,Add", "--report", "r.dot")

    drawn = json.loads(graphviz(tmp_path / "r.dot", "json0"))
    objects = drawn["objects"]

    def name(index):
        return objects[index]["label"].split("\\n")[1]

    clusters = {
        entry["label"]: [*map(name, entry["nodes"])] for entry in objects if "nodes" in entry
    }
    assert clusters == {"ops_0": ["a", "b"], "ops_1": ["c"], "ops_2": ["t"]}
    edges = {name(edge["tail"]) + name(edge["head"]) for edge in drawn["edges"]}
    assert edges == {"ab", "br", "rt", "tu", "rv", "ac", "rc"}


def test_names_stay_text_in_graphviz(dagcut, save, graphviz, tmp_path):
    dagcut(
        "explain", save(chain(["Relu"] * 4, AWKWARD_NAMES)), "--ops", "Relu", "--report", "r.dot"
    )

    picture = ElementTree.fromstring(graphviz(tmp_path / "r.dot", "svg"))
    assert set(SHOWN_NAMES) <= {element.text for element in picture.findall(".//{*}text")}


def test_a_report_of_unknown_kind_is_refused_before_any_work(dagcut, tmp_path):
    message = dagcut.fails(
        "partition", "absent.onnx", "--ops", "Relu", "--report", "r.pdf", status=2
    )

    assert "end its name in .html or .dot" in message
    assert list(tmp_path.iterdir()) == []
