"""The programs in docs/own-ir.md are the built ones, and print what the page says."""

import re
import subprocess

import pytest
from harness import BUILD, ROOT

PAGE = (ROOT / "docs/own-ir.md").read_text()
OUTPUT_OF = dict(re.findall(r"```cpp\n(.*?)```\n\n```text\n(.*?)```", PAGE, re.DOTALL))


@pytest.mark.parametrize("name", ["adjacency_list", "pointer_ir"])
def test_the_example_prints_what_the_page_shows(name):
    source = (ROOT / f"docs/examples/{name}.cpp").read_text()
    printed = subprocess.check_output([BUILD / "docs/examples" / name], text=True)

    assert printed == OUTPUT_OF[source]
    assert len(source.splitlines()) < 30
