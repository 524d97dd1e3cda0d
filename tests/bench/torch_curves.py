"""For bench_plot.py: prints (nodes, seconds) for torch's partitioner and for dagcut's, as JSON."""

import json
import sys

from dagcut.torch import partitioner as ours
from torch.fx.passes.infra import partitioner as theirs
from torch_figures import run

if __name__ == "__main__":
    curves = [
        [(size, run(implementation, sys.argv[1], size, fuses=False).proposed) for size in sizes]
        for implementation, sizes in (
            (theirs, (250, 500, 1000)),
            (ours, (250, 1000, 10_000, 100_000)),
        )
    ]
    print(json.dumps(curves))
