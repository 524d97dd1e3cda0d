"""Random models keep their meaning through partition, replay and inline.

`./dev test random` runs them all, and every other run a share. A failure names its seed.
"""

import random
import tempfile
from pathlib import Path

import check_partition
import dagcut
import onnx
import pytest
from harness import WHOLE, memory_folder
from meaning import Terms
from odd_nodes import odd_model
from random_models import FEEDS, random_backend_file, random_model, some_limits, some_operators

MODELS = 100_000 if WHOLE else 500
BATCH = 500
ONE_RUN_IN = 20

pytestmark = pytest.mark.filterwarnings("ignore::dagcut.ModelWarning")


def random_choice(dice, folder):
    choice = {"ops": some_operators(dice)} if dice.random() < 0.6 else {}
    backends = []
    for number in range(dice.choice([0, 0, 1] if choice else [1, 2, 3])):
        backends.append(folder / f"npu{number}.toml")
        backends[-1].write_text(random_backend_file(dice, f"npu{number}"))
    if dice.random() < 0.1:
        backends.insert(dice.randint(0, len(backends)), "in_place")
    if backends:
        choice["backend"] = backends
    if dice.random() < 0.5:
        choice["grouping"] = dice.choice(["fewest", "connected", "each"])
    if dice.random() < 0.2:
        choice["options"] = {"refine": True}
    return choice | some_limits(dice)


def check_limits(result, choice):
    sizes = [sum(node.op != "Constant" for node in each.nodes) for each in result.subgraphs]
    assert len(sizes) == check_partition.count_subgraphs(result.model)
    assert len(sizes) <= choice.get("max_subgraphs", len(sizes))
    assert all(
        choice.get("min_nodes", 0) <= size <= choice.get("max_nodes", size) for size in sizes
    )


def outputs_of(model):
    session = check_partition.plain_session(model)
    names = [each.name for each in session.get_inputs()]
    return [session.run(None, {name: feed[name] for name in names}) for feed in FEEDS]


def check_results(original, rewritten):
    """Returns whether ONNX Runtime runs the original, and so whether anything was checked."""
    try:
        expected = outputs_of(original)
    except Exception:  # ONNX Runtime's errors have no common base class.
        return False
    for model in rewritten:
        assert check_partition.same(expected, outputs_of(model))
    return True


def check_seed(seed, folder, run):
    dice = random.Random(f"choice {seed}")
    original, choice = random_model(seed), random_choice(dice, folder)
    serialized = original.SerializeToString()
    result = dagcut.partition(serialized, **choice)
    check_limits(result, choice)
    if "backend" not in choice:
        assert not list(check_partition.boundary_faults(result.model))
    if choice.keys() <= {"ops", "grouping", "options"} and not original.functions:
        rules = choice["ops"].__contains__, choice.get("grouping", "fewest")
        assert not list(check_partition.grouping_faults(original, result.model, *rules))

    # Replaying verifies each plan against its graph.
    result.save(plan=folder / "plan.json")
    replayed = dagcut.apply(serialized, folder / "plan.json", backend=choice.get("backend"))
    assert replayed.to_onnx() == result.model

    rewritten = [result.model]
    if dice.random() < 0.2:
        rewritten.append(dagcut.partition(result.model, **random_choice(dice, folder)).model)
    rewritten.append(dagcut.load(rewritten[-1]).inline().to_onnx())
    assert check_partition.count_subgraphs(rewritten[-1]) == 0
    terms = Terms()
    meaning = terms.of(original)
    for model in rewritten:
        onnx.checker.check_model(model)
        assert terms.of(model) == meaning
    if run and dice.random() < 0.3:  # Folding changes the terms, so only a run can judge it.
        rewritten.append(dagcut.partition(serialized, fold_shapes=True, **choice).model)
    return run and check_results(original, rewritten)


@pytest.mark.parametrize("first", range(0, MODELS, BATCH))
def test_random_models_keep_their_meaning(first):
    were_run = 0
    with tempfile.TemporaryDirectory(dir=memory_folder()) as folder:
        for seed in range(first, first + BATCH):
            try:
                were_run += check_seed(seed, Path(folder), were_run < BATCH // ONE_RUN_IN)
            except Exception as error:
                error.add_note(f"The seed is {seed}.")
                raise
    assert were_run == BATCH // ONE_RUN_IN


def test_no_odd_node_crashes_shape_inference():
    typed = 0
    for seed in range(2 * MODELS):
        outputs = dagcut.load(odd_model(seed)).outputs
        typed += any(value.type.shape is not None for value in outputs)
    assert typed > MODELS // 2


def test_a_change_of_meaning_is_seen():
    original, terms = random_model(38, steps=16), Terms()
    meaning = terms.of(original)
    for position, node in enumerate(original.graph.node):
        if node.op_type == "Sub" and node.input[0] != node.input[1]:
            changed = onnx.ModelProto.FromString(original.SerializeToString())
            changed.graph.node[position].input.reverse()
            assert terms.of(changed) != meaning
            return
    pytest.fail("the model has no subtraction")
