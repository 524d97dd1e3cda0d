"""Partitions the ResNet-50 that the onnx package ships, for an accelerator that lacks pooling."""

import argparse
import shlex
import shutil
import subprocess
from pathlib import Path

import onnx

OPERATORS = "Conv,BatchNormalization,Relu,Sum,Gemm,ConstantOfShape"


def show(*command: str | Path) -> None:
    print("\n$", shlex.join(map(str, command)), flush=True)
    subprocess.run(command, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dagcut", type=Path, help="the command")
    parser.add_argument("folder", type=Path, help="where to write")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    model, result = args.folder / "resnet50.onnx", args.folder / "partitioned.onnx"
    shutil.copyfile(
        Path(onnx.__file__).parent / "backend/test/data/light/light_resnet50.onnx", model
    )

    show(args.dagcut, "info", model)
    report = args.folder / "report.html"
    show(args.dagcut, "partition", model, "--ops", OPERATORS, "-o", result, "--report", report)
    show(args.dagcut, "explain", model, "--ops", OPERATORS)
    onnx.checker.check_model(result, full_check=True)
    print(f"\n{result} passes onnx.checker. Each subgraph is a function: open it in Netron.")
    print(f"Open the report in a browser: {report.resolve().as_uri()}")


if __name__ == "__main__":
    main()
