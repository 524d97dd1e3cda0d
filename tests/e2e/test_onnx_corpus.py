"""Real models: those that the onnx package ships, and the corpus if it is there."""

import random

import pytest
from check_partition import flattened, walk
from harness import LIGHT_MODELS, corpus_files, load

MODELS = pytest.mark.parametrize("path", corpus_files("onnx/*.onnx"), ids=lambda path: path.stem)


@MODELS
@pytest.mark.parametrize("grouping", ["fewest", "connected"])
@pytest.mark.parametrize("share", [1, 0.8, 0.5], ids=["all", "most", "half"])
def test_partitions_pass_the_independent_check(dagcut, path, grouping, share):
    operators = sorted({node.op_type for node in walk(flattened(load(path)).graph.node)})
    accepted = random.Random(path.name).sample(operators, max(1, int(share * len(operators))))
    dagcut.offload(path, ",".join(accepted), grouping)


def with_nodes_sorted(model):
    def sort(graph):
        for node in graph.node:
            for attribute in node.attribute:
                if attribute.HasField("g"):
                    sort(attribute.g)
        graph.node.sort(key=lambda node: list(node.output))

    sort(model.graph)
    return model


@MODELS
def test_an_unchanged_model_comes_back_equal(dagcut, tmp_path, path):
    dagcut("convert", path, "out.onnx")
    original, result = load(path), load(tmp_path / "out.onnx")
    assert original == result or with_nodes_sorted(original) == with_nodes_sorted(result)


@pytest.mark.parametrize(
    ("name", "left", "most_bytes"),
    [("light_resnet50", "Sum", 66_838_432), ("light_densenet121", "Concat", 47_119_264)],
)
def test_boundaries_beat_the_earliest_and_latest_placements(dagcut, name, left, most_bytes):
    summary = dagcut.json("partition", LIGHT_MODELS / f"{name}.onnx", "--except-ops", left)
    assert summary["subgraphs"] == summary["lower_bound"]
    assert summary["unknown_sizes"] == 0
    assert 0 < summary["boundary_bytes"] <= most_bytes
