"""The repository keeps to what its docs say of it."""

import re
from pathlib import PurePosixPath

import onnx
import pytest
from harness import ROOT

ROW = re.compile(r"^\| `(\w+)` \|[^|]*\|([^|]*)\|$", re.MULTILINE)
LAYOUT = (ROOT / "docs/architecture.md").read_text().split("## Rules")[0]
USES = {folder: re.findall(r"`(\w+)`", uses) for folder, uses in ROW.findall(LAYOUT)}
CORE = {"support", "graph", "partition", "selectors"}
FRONT_ENDS = ("tools/", "python/", "lib/c/")

INCLUDE = re.compile(r'^\s*#\s*include\s*([<"])([^>"]+)', re.MULTILINE)
# The standard library of C++ and C, POSIX, and Boost.
LIGHT = re.compile(
    r"\w+|(std\w+|string|math|unistd|fcntl|dlfcn|signal|(sys|linux)/\w+)\.h|boost/.*"
)
FORMATS = {"onnx", "mxnet", "tvm", "tvm-objects", "mindspore"}
OPERATORS = {schema.name for schema in onnx.defs.get_all_schemas()}


def reachable(folder):
    return {folder}.union(*map(reachable, USES[folder]))


def folder_of(path):
    """The row of the table to which a file belongs. None for a front end."""
    if path.startswith(FRONT_ENDS):
        return None
    return re.sub(r"^(include/dagcut|lib)/", "", path).split("/")[0]


def faults_in(path, text):
    folder, is_public = folder_of(path), path.startswith("include/")
    is_light_only = is_public or folder in CORE
    for bracket, name in INCLUDE.findall(text):
        beside = PurePosixPath(path).parent / name
        if ".." in beside.parts:
            yield f"{name} climbs out of its folder"
        elif name.startswith("dagcut/"):
            if folder and name.split("/")[1] not in reachable(folder):
                yield f"{name} is against the table"
        elif bracket == '"' and (ROOT / "lib" / name).exists():
            if is_public or folder in ("backends", None):
                yield f"{name} is private"
            elif name.split("/")[0] not in reachable(folder):
                yield f"{name} is against the table"
        elif bracket == '"' and (ROOT / beside).exists():
            continue
        elif is_light_only and not LIGHT.fullmatch(name) and (is_public or "fmt/" not in name):
            yield f"{name} is a heavy dependency"
    if folder in ("graph", "partition"):
        code = re.sub(r"//.*", "", text)
        for word in set(re.findall(r'"([\w-]+)"', code)) & (FORMATS | OPERATORS):
            yield f"{word} is a format or an operator"


def test_the_table_keeps_the_core_and_the_formats_apart():
    assert set().union(*map(reachable, CORE)) == CORE
    assert reachable("partition") == {"partition", "graph", "support"}
    assert reachable("formats") == {"formats", "archive", "graph", "support"}


def test_the_sources_keep_to_the_layout():
    tops = ("include", "lib", "selectors", "backends", "tools", "python")
    sources = {
        str(path.relative_to(ROOT)): path.read_text()
        for top in tops
        for path in (ROOT / top).rglob("*")
        if path.suffix in (".c", ".h", ".cpp", ".hpp")
    }

    assert set(map(folder_of, sources)) == {*USES, None}
    assert [(path, fault) for path in sources for fault in faults_in(path, sources[path])] == []


@pytest.mark.parametrize(
    ("path", "line", "fault"),
    [
        ("lib/partition/a.cpp", '#include "dagcut/formats/format.hpp"', "against the table"),
        ("lib/partition/a.cpp", "#include <dagcut/selectors/pattern.hpp>", "against the table"),
        ("lib/formats/onnx/a.cpp", '#include "partition/planner.hpp"', "against the table"),
        ("lib/graph/a.cpp", '#include "../partition/planner.hpp"', "climbs"),
        ("backends/fusion/a.cpp", '#include "partition/planner.hpp"', "private"),
        ("tools/a.cpp", '#include "job/warnings.hpp"', "private"),
        ("include/dagcut/graph/a.hpp", '#include "graph/hash.hpp"', "private"),
        ("include/dagcut/formats/a.hpp", "#include <onnx/onnx_pb.h>", "heavy"),
        ("selectors/a.cpp", '#  include "simdjson.h"', "heavy"),
        ("lib/partition/a.cpp", 'if (node.is("Constant")) return;', "an operator"),
        ("lib/graph/a.cpp", 'return format() == "onnx";', "a format"),
    ],
)
def test_a_breach_of_the_layout_is_found(path, line, fault):
    (found,) = faults_in(path, line)

    assert fault in found


def links_in(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    return re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose)


def test_links_between_pages_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for name, anchor in links_in(page):
            target = page.parent / name if name else page
            assert target.exists(), (page, name)
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
                assert anchor in anchors, (page, name, anchor)


def test_the_manuals_first_page_leads_to_every_other():
    pages = {page.name for page in ROOT.glob("docs/*.md")} - {"README.md"}

    assert pages - {name for name, _ in links_in(ROOT / "docs/README.md")} == set()
