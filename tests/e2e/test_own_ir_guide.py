"""The programs in docs/own-ir.md are the built ones, and print what the page says."""

import re
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, ROOT

PAGE = (ROOT / "docs/own-ir.md").read_text()
OUTPUT_OF = dict(re.findall(r"```(?:cpp|c|python)\n(.*?)```\n\n```text\n(.*?)```", PAGE, re.DOTALL))


@pytest.mark.parametrize("name", ["adjacency_list.cpp", "pointer_ir.cpp", "edge_list.c"])
def test_the_example_prints_what_the_page_shows(name):
    source = (ROOT / f"docs/examples/{name}").read_text()
    printed = subprocess.check_output([BUILD / "docs/examples" / Path(name).stem], text=True)

    assert printed == OUTPUT_OF[source]
    assert len(source.splitlines()) < 30


def test_the_python_example_prints_what_the_page_shows(capsys):
    (source,) = (source for source in OUTPUT_OF if source.startswith("import"))

    exec(source, {})

    assert capsys.readouterr().out == OUTPUT_OF[source]
