"""`dagcut check-backend` on each kind of backend. tests/runtime has the kinds of fault."""

import re

import pytest
from harness import BUILD, ROOT

EXAMPLES = BUILD / "docs/examples"


def nodes_taken(report):
    """For each property."""
    found = re.findall(r"property '(\w+)' took ([\d,]+) node", report)
    return {name: int(count.replace(",", "")) for name, count in found}


@pytest.mark.parametrize(
    "backend",
    [
        "fusion",
        "in_place",
        ROOT / "backends/int8_npu/int8_npu.toml",
        ROOT / "docs/examples/npu.toml",
        EXAMPLES / "dsp_plugin.so",
        EXAMPLES / "vpu_plugin.so",
    ],
    ids=lambda backend: getattr(backend, "name", backend),
)
def test_the_projects_own_backends_pass_and_every_property_fires(dagcut, backend):
    report = dagcut("check-backend", backend).stdout

    assert report.endswith("no faults\n")
    assert min(nodes_taken(report).values()) >= 100
    assert "never taken" not in report


def test_the_seed_chooses_the_graphs(dagcut):
    first, again, other = (
        dagcut("check-backend", "in_place", "--graphs", 20, "--seed", seed).stdout
        for seed in (1, 1, 2)
    )

    assert "20 at random" in first
    assert first == again != other


def test_a_backend_that_takes_nothing_fails(dagcut):
    result = dagcut("check-backend", "in_place", "--option", "training=true", status=1)

    assert nodes_taken(result.stdout) == {"mark": 0}
    assert "took no node, so nothing was checked" in result.stderr


def test_an_unknown_backend_is_refused(dagcut):
    assert "the nearest name is 'fusion'" in dagcut.fails("check-backend", "fussion")
