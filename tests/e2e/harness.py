"""What the end-to-end tests share, fixtures aside."""

import json
import os
import subprocess
import sys
from pathlib import Path

import check_partition
import onnx
import onnx.parser
import onnxruntime as ort
import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
EXECUTABLE = Path(os.environ.get("DAGCUT", BUILD / "tools/dagcut")).resolve()
TOY = BUILD / "tests/runtime/toy.so"
CORPUS = ROOT.parent / "shared/corpus"
LIGHT_MODELS = Path(onnx.__file__).parent / "backend/test/data/light"
WHOLE = "DAGCUT_TEST_WHOLE" in os.environ  # Not just a share of the long tests.
SANITIZED = "DAGCUT_TEST_SANITIZED" in os.environ


def corpus_files(pattern):
    """For parametrising: empty, so that the test is skipped, if there is no corpus."""
    return sorted(CORPUS.glob(pattern))


def memory_folder():
    """For scratch files by the thousand, each of which is synced. None means the usual place."""
    return "/dev/shm" if os.access("/dev/shm", os.W_OK) else None


def model(text, opset=18, ir_version=8, domains=()):
    """A model from ONNX's text syntax, less its header."""
    imports = "".join(f', "{domain}": 1' for domain in domains)
    header = f'<ir_version: {ir_version}, opset_import: ["": {opset}{imports}]>'
    return onnx.parser.parse_model(f"{header}\n{text}")


def calling(*functions):
    """A model that calls F0. Each argument gives the nodes of the next function, from x to y."""
    header = '<domain: "local", opset_import: ["": 18, "local": 1]>'
    text = "g (float[2] x) => (float[2] y) { y = local.F0(x) }"
    for number, nodes in enumerate(functions):
        text += f"{header} F{number} (x) => (y) {{ {nodes} }}"
    return model(text, domains=["local"])


def load(path):
    return onnx.load(path, load_external_data=False)


def run_model(path, **inputs):
    """The outputs of ONNX Runtime."""
    options = ort.SessionOptions()
    options.log_severity_level = 3
    return ort.InferenceSession(path, options, ["CPUExecutionProvider"]).run(None, inputs)


def subgraphs(path):
    """Each fused node as "{members}: (inputs) -> (outputs)". A member is its first output."""
    result = load(path)
    functions = {function.name: function for function in result.functions}
    return [
        "{{{}}}: ({}) -> ({})".format(
            ", ".join(inner.output[0] for inner in functions[node.op_type].node),
            ", ".join(node.input),
            ", ".join(node.output),
        )
        for node in check_partition.walk(result.graph.node)
        if check_partition.is_fused(node)
    ]


class Command:
    def __init__(self, folder):
        self.folder = folder

    def __call__(self, *arguments, status=0, **options):
        """Runs dagcut, and asserts its exit status. None allows both 0 and 1."""
        result = subprocess.run(
            [EXECUTABLE, *map(str, arguments)],
            **{"cwd": self.folder, "capture_output": True, "timeout": 120} | options,
            encoding="utf-8",
            check=False,
        )
        assert result.returncode in ((0, 1) if status is None else (status,)), result.stderr
        return result

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json").stdout)

    def fails(self, *arguments, status=1, **options):
        """The message of a run that must fail, and print nothing else."""
        result = self(*arguments, status=status, **options)
        assert not result.stdout
        assert "error: " in result.stderr
        return result.stderr

    def partition(self, original, *arguments, accepts=None, grouping="fewest"):
        """Partitions an ONNX model, checks the result independently, and returns its path."""
        result = self.folder / "partitioned.onnx"
        self("partition", original, *arguments, "-o", result)
        faults, self.checked = check_partition.check(original, result, accepts, grouping)
        assert not faults
        return result

    def offload(self, original, operators, grouping="fewest"):
        """The same for a list of operators, whose grouping is checked too."""
        arguments = ("--ops", operators, "--grouping", grouping)
        accepts = operators.split(",").__contains__
        return self.partition(original, *arguments, accepts=accepts, grouping=grouping)

    def peak_memory(self, *arguments):
        """The most bytes that were resident in a successful run."""
        if SANITIZED:
            pytest.skip("a sanitizer takes memory of its own")
        # A child inherits its parent's peak, so the parent must be smaller than this process.
        script = (
            "import resource, subprocess, sys;"
            "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
            "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
        )
        command = [sys.executable, "-S", "-c", script, EXECUTABLE, *map(str, arguments)]
        return 1024 * int(subprocess.check_output(command, cwd=self.folder))
