"""MXNet computes the same with a partitioned symbol and the original parameters."""

import json
import os
import subprocess
import sys
import unittest
from pathlib import Path
from unittest import mock

import mxnet as mx
import numpy as np
from command import CORPUS, ROOT, dagcut
from mxnet.gluon import nn

# The threaded engine lets operators in Python race for a state, in any symbol.
os.environ["MXNET_ENGINE_TYPE"] = "NaiveEngine"

IMAGE = {"data": (1, 3, 224, 224)}
CORPUS_INPUTS = {
    "v08_mlp_batchnorm": {"data": (2, 10)},
    "v08_squeezenet": IMAGE,
    "v011_lstm_ptb": {"data": (5, 2), "softmax_label": (5, 2)},
    "v12_dnnl_convnet": {"data": (1, 3, 300, 300)},
    "v12_ssd_resnet50": {"data": (1, 3, 128, 128)},
    "v14_bert_qa": {"data0": (1, 384), "data1": (1, 384), "data2": (1,)},
    "v15_mlp": {"data": (2, 784)},
    "v15_resnet18": IMAGE,
    "v15_lffd_16_heads": {"data": (1, 3, 320, 320)},
}


def parameters(symbol, shapes):
    arguments, _, states = symbol.infer_shape(**shapes)
    random = np.random.default_rng(0)
    names = symbol.list_arguments() + symbol.list_auxiliary_states()

    def draw(name, shape):
        if len(shape) < 2 or name in shapes:
            return random.uniform(0.5, 1.5, shape)
        return random.normal(0, np.prod(shape[1:]) ** -0.5, shape)

    return {name: draw(name, shape) for name, shape in zip(names, arguments + states, strict=True)}


def run(symbol, values):
    """The outputs, then the auxiliary states as the run leaves them."""
    arguments = {name: mx.nd.array(values[name]) for name in symbol.list_arguments()}
    states = {name: mx.nd.array(values[name]) for name in sorted(symbol.list_auxiliary_states())}
    outputs = symbol.bind(mx.cpu(), arguments, aux_states=states).forward()
    return [array.asnumpy() for array in [*outputs, *states.values()]]


# MXNet's own fusion for oneDNN changes the results of some unpartitioned networks.
run_unfused = mock.patch.dict(os.environ, MXNET_SUBGRAPH_BACKEND="NONE")(run)


class Average(mx.operator.CustomOp):
    """Updates its state in the forward pass, as BatchNorm does with cuDNN but not on the CPU."""

    def forward(self, is_train, req, in_data, out_data, aux):
        aux[0][:] = (aux[0] + in_data[0]) / 2
        self.assign(out_data[0], req[0], in_data[0])


@mx.operator.register("average")
class AverageProperties(mx.operator.CustomOpProp):
    def list_auxiliary_states(self):
        return ["state"]

    def infer_shape(self, in_shape):
        return in_shape, in_shape, in_shape

    def create_operator(self, ctx, shapes, dtypes):
        return Average()


def two_users_of(layer):
    """Fusing the Relus makes MXNet's walk meet the second user first."""
    data = mx.sym.var("data")
    first, second = layer(data), layer(mx.sym.exp(data))
    return mx.sym.Group([mx.sym.relu(data), mx.sym.sigmoid(first), mx.sym.relu(second)])


class Symbols(unittest.TestCase):
    def check(self, path, shapes, *choices):
        original = mx.sym.load(str(path))
        values = parameters(original, shapes)
        expected = run_unfused(original, values)
        for choice in choices:
            with self.subTest(model=Path(path).stem, choice=choice):
                summary = dagcut("partition", path, *choice.split(" "), "-o", "cut.json", "--json")
                self.assertGreater(summary["subgraphs"], 0)
                dagcut("inline", "cut.json", "-o", "back.json")
                for name, runner in (("cut.json", run), ("back.json", run_unfused)):
                    result = mx.sym.load(name)
                    self.assertEqual(set(result.list_arguments()), set(original.list_arguments()))
                    for got, wanted in zip(runner(result, values), expected, strict=True):
                        np.testing.assert_allclose(got, wanted, rtol=1e-3, atol=1e-4)

    def test_a_network_with_shared_statistics_and_several_outputs(self):
        data = mx.sym.var("data")
        shared = {role: mx.sym.var(f"bn_{role}") for role in ("moving_mean", "moving_var")}
        left, right = mx.sym.split(mx.sym.Convolution(data, kernel=(1, 1), num_filter=4), 2)
        first = mx.sym.BatchNorm(left, **shared)
        second = mx.sym.BatchNorm(mx.sym.sigmoid(right), **shared)
        mx.sym.Group([second + mx.sym.relu(first), left, data]).save("net.json")
        self.check(
            "net.json",
            {"data": (2, 3, 4, 4)},
            "--except-ops sigmoid",
            "--ops BatchNorm --max-nodes 1",
            "--except-ops BatchNorm --grouping connected",
        )

    def test_a_shared_state_is_updated_in_the_same_order(self):
        state = mx.sym.var("state")
        two_users_of(lambda x: mx.sym.Custom(x, state, op_type="average")).save("net.json")
        self.check("net.json", {"data": (2, 3)}, "--ops relu", "--ops relu,exp")

    def test_waiting_for_shared_statistics_changes_no_gradient_and_no_name(self):
        def gradient(symbol):
            executor = symbol.simple_bind(mx.cpu(), data=(2, 3, 4, 4))
            executor.arg_dict["data"][:] = np.linspace(-1, 1, 96).reshape(2, 3, 4, 4)
            executor.backward([mx.nd.ones_like(each) for each in executor.forward(is_train=True)])
            return executor.grad_dict["data"].asnumpy()

        shared = {role: mx.sym.var(f"bn_{role}") for role in ("moving_mean", "moving_var")}
        original = two_users_of(lambda x: mx.sym.BatchNorm(x, **shared))
        original.save("net.json")
        for operators in ("relu", "relu,BatchNorm,exp"):
            dagcut("partition", "net.json", "--ops", operators, "-o", "cut.json")
            result = mx.sym.load("cut.json")
            self.assertEqual(result.list_outputs(), original.list_outputs())
            np.testing.assert_allclose(gradient(result), gradient(original), atol=1e-5)

    # With control dependencies, MXNet's own oneDNN pass fails on the original too.
    @mock.patch.dict(os.environ, MXNET_SUBGRAPH_BACKEND="NONE")
    def test_control_flow_and_control_dependencies(self):
        data, state = mx.sym.var("data"), mx.sym.var("state")
        steps, _ = mx.sym.contrib.foreach(lambda x, s: (x + s, s * 2), mx.sym.relu(data), state)
        graph = json.loads(mx.sym.Group([mx.sym.tanh(state), mx.sym.relu(steps)]).tojson())
        graph["nodes"][-1]["control_deps"] = [graph["heads"].pop(0)[0]]
        Path("net.json").write_text(json.dumps(graph))
        shapes = {"data": (3, 2), "state": (2,)}
        self.check("net.json", shapes, "--ops relu", "--ops tanh", "--ops relu,tanh")

    def test_gluon_imports_the_result_with_the_original_parameters(self):
        net = nn.HybridSequential()
        net.add(nn.Conv2D(4, 3), nn.BatchNorm(), nn.Activation("relu"), nn.Dense(3))
        net.initialize()
        net.hybridize()
        image = mx.nd.random.uniform(shape=(2, 3, 8, 8))
        expected = net(image).asnumpy()
        net.export("net")
        dagcut("partition", "net-symbol.json", "--except-ops", "Activation", "-o", "cut.json")
        block = mx.gluon.SymbolBlock.imports("cut.json", ["data"], "net-0000.params")
        self.assertEqual(
            mx.sym.load("cut.json").list_outputs(), mx.sym.load("net-symbol.json").list_outputs()
        )
        np.testing.assert_allclose(block(image).asnumpy(), expected, rtol=1e-5, atol=1e-6)

        exporter = ROOT / "docs/examples/export_mxnet_types.py"
        arguments = ["net-symbol.json", "types.json", "data=2x3x8x8"]
        subprocess.run([sys.executable, exporter, *arguments], check=True)
        choice = ("--types", "types.json", "--ops", "Activation", "--json")
        summary = dagcut("partition", "net-symbol.json", *choice)
        self.assertEqual(summary["boundary_bytes"], 2 * (2 * 4 * 6 * 6) * 4)

    @unittest.skipUnless(CORPUS.is_dir(), "there is no corpus")
    def test_the_corpus(self):
        for name, shapes in CORPUS_INPUTS.items():
            path = CORPUS / f"mxnet/{name}.json"
            heavy = "Convolution,BatchNorm,FullyConnected,Activation,elemwise_add"
            with self.subTest(model=name):
                self.check(path, shapes, "--except-ops Activation,RNN", f"--ops {heavy}")


unittest.main()
