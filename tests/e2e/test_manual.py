"""The manual's programs are the built ones, and they and its commands print what it says."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, LIGHT_MODELS, ROOT

PAGE = "".join((ROOT / f"docs/{name}.md").read_text() for name in ("own-ir", "pass"))
OUTPUT_OF = dict(re.findall(r"```(?:cpp|c|python)\n([^`]*)```\n\n```text\n([^`]*)```", PAGE))
SESSIONS = [
    session
    for name in ("command", "explain")
    for session in re.findall(
        r"^\$ dagcut (.* resnet50\.onnx .*)\n([^`$]*)",
        (ROOT / f"docs/{name}.md").read_text(),
        re.MULTILINE,
    )
]


@pytest.mark.parametrize(
    "name", ["adjacency_list.cpp", "pointer_ir.cpp", "edge_list.c", "run_pass.cpp"]
)
def test_the_example_prints_what_the_page_shows(name):
    source = (ROOT / f"docs/examples/{name}").read_text()
    printed = subprocess.check_output([BUILD / "docs/examples" / Path(name).stem], text=True)

    assert printed == OUTPUT_OF[source]
    assert len(source.splitlines()) < 32


def test_the_python_example_prints_what_the_page_shows(capsys):
    (source,) = (source for source in OUTPUT_OF if source.startswith("import"))

    exec(source, {})

    assert capsys.readouterr().out == OUTPUT_OF[source]


def test_the_commands_print_what_the_pages_show(dagcut, tmp_path):
    shutil.copy(LIGHT_MODELS / "light_resnet50.onnx", tmp_path / "resnet50.onnx")

    assert SESSIONS
    for command, shown in SESSIONS:
        assert dagcut(*command.split()).stdout == shown
