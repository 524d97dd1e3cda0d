"""The programs in docs/torch.md print what the page says."""

import re
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[2] / "docs/torch.md").read_text()
EXAMPLES = re.findall(r"```python\n(.*?)```\n\n```text\n(.*?)```", PAGE, re.DOTALL)


@pytest.mark.parametrize(("source", "printed"), EXAMPLES, ids=["partition", "backend"])
def test_the_example_prints_what_the_page_shows(source, printed, capsys):
    exec(source, {"__name__": __name__})

    assert capsys.readouterr().out == printed
