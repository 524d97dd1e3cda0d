"""The oneDNN backend beside ONNX Runtime's CPU provider, on ResNet-50 and MiniLM."""

import os
import statistics
import time
from collections.abc import Mapping

import dagcut.ort
import numpy as np
import onnx
import onnxruntime
import real_models
from harness import at_least, print_table
from real_models import Arrays

THREADS = len(os.sched_getaffinity(0))
TARGETS = {"float32": 1, "bf16": 2}
ROUNDS = 5

Sessions = dict[str, onnxruntime.InferenceSession]


def sessions_for(model: onnx.ModelProto) -> Sessions:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    content = model.SerializeToString()
    sessions = {"host": onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])}
    for precision in TARGETS:
        try:
            sessions[precision] = dagcut.ort.session(
                content, "onednn", options={"precision": precision}, threads=THREADS
            )
        except dagcut.Error as error:
            print(error)
    return sessions


def turn(session: onnxruntime.InferenceSession, feeds: Arrays) -> float:
    """The median of a few runs."""
    time.sleep(0.1)  # The threads of the last session are still spinning.
    times: list[float] = []
    while len(times) < 3 or sum(times) < 0.1:
        start = time.perf_counter()
        session.run(None, feeds)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def row(name: str, sessions: Sessions, feeds: Arrays) -> list[str]:
    results = {key: session.run(None, feeds)[0] for key, session in sessions.items()}
    # In turns, as the speed of a shared machine drifts.
    rounds = [
        {key: turn(session, feeds) for key, session in sessions.items()} for _ in range(ROUNDS)
    ]
    cells = [name, f"{statistics.median(times['host'] for times in rounds) * 1e3:.1f} ms"]
    for precision, target in TARGETS.items():
        if precision not in sessions:
            cells += ["", ""]
            continue
        speed = statistics.median(times["host"] / times[precision] for times in rounds)
        error = np.abs(results[precision] - results["host"]).max() / np.abs(results["host"]).max()
        cells += [at_least(speed, target), f"{error:.1e}"]
    return cells


def rows(model: onnx.ModelProto, inputs: Mapping[str, Arrays]) -> list[list[str]]:
    sessions = sessions_for(model)
    return [row(name, sessions, feeds) for name, feeds in inputs.items()]


def main() -> None:
    images = {f"ResNet-50, batch {batch}": real_models.images(batch) for batch in (1, 8)}
    sentences = {
        f"MiniLM, {batch} x {tokens} tokens": real_models.sentences(batch, tokens)
        for batch, tokens in [(1, 16), (1, 128), (1, 384), (8, 128)]
    }
    print_table(
        f"The oneDNN backend's speed as a multiple of ONNX Runtime's, on {THREADS} threads",
        ["Model", "ONNX Runtime", "float32", "Its error", "bf16", "Its error"],
        rows(real_models.resnet50(), images) + rows(real_models.minilm(), sentences),
    )
