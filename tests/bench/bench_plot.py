"""Draws time against size, beside the floor and the peers, into docs/images/performance.svg."""

import json
import os
from pathlib import Path

import matplotlib
from bench_formats import load_seconds
from bench_onnx import dagcut_seconds, python_seconds
from harness import BUILD, best_of, floor, output_of, workload
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

FAMILY, SEED = "unet", 1
SIZES = [1000, 10_000, 100_000, 1_000_000]
IMAGE = BUILD.parent / "docs/images/performance.svg"

# Seconds by nodes.
Curve = dict[int, float]
# dagcut's lines are solid. Its peer for the same work has a dashed one of the same colour.
BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#555555"
Lines = dict[str, tuple[Curve, str, str]]


def planning() -> Lines:
    edges = {nodes: workload(FAMILY, nodes, seed=SEED) for nodes in (*SIZES, 10_000_000)}
    least = {nodes: floor(path).seconds for nodes, path in edges.items()}
    ours = {nodes: best_of(4, "core", path, 1, "fewest")["plan"] for nodes, path in edges.items()}
    script = Path(__file__).with_name("torch_curves.py")
    theirs, adapter = map(
        dict, json.loads(output_of(os.environ["DAGCUT_TORCH_PYTHON"], script, FAMILY))
    )
    return {
        "torch's partitioner": (theirs, ORANGE, "--"),
        "dagcut.torch": (adapter, ORANGE, "-"),
        "dagcut": (ours, BLUE, "-"),
        "The floor": (least, GREY, ":"),
    }


def whole_command() -> Lines:
    files = {nodes: workload(FAMILY, nodes, ".onnx", SEED) for nodes in (*SIZES[:-1], 300_000)}
    theirs = {nodes: python_seconds(path, 2) for nodes, path in files.items()}
    ours = {nodes: dagcut_seconds(path, 2) for nodes, path in files.items()}
    return {
        "Python's onnx, already started:\nload, infer, save": (theirs, BLUE, "--"),
        "dagcut partition -o": (ours, BLUE, "-"),
    }


def loading() -> Lines:
    times = {nodes: load_seconds(FAMILY, nodes, SEED) for nodes in SIZES}
    return {
        name: ({nodes: times[nodes][key] for nodes in SIZES}, colour, style)
        for name, key, colour, style in (
            ("json.load, MXNet JSON", "json.load", ORANGE, "--"),
            ("dagcut, MXNet JSON", "mxnet load", ORANGE, "-"),
            ("protobuf, ONNX", "protobuf load", BLUE, "--"),
            ("dagcut, .dagcut", "dagcut load", BLUE, "-"),
        )
    }


def draw(panels: dict[str, Lines]) -> None:
    figure = Figure(figsize=(10, 4.4), layout="constrained")
    all_axes = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, (title, lines) in zip(all_axes, panels.items(), strict=True):
        for name, (curve, colour, style) in lines.items():
            axes.loglog(curve.keys(), curve.values(), style, marker=".", color=colour, label=name)
        axes.set(title=title, xlabel="Nodes")
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.yaxis.set_major_formatter(EngFormatter(unit="s"))
        axes.minorticks_off()
        axes.grid(color="#e5e5e5")
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(loc="lower right", fontsize="small", framealpha=1)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "dagcut"}):
        figure.savefig(IMAGE, metadata={"Date": None})


def main() -> None:
    draw({"Planning": planning(), "A whole ONNX model": whole_command(), "Loading": loading()})
    print(f"\nWrote {IMAGE.relative_to(BUILD.parent)}")
