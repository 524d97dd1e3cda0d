"""Seeded ONNX models with all that makes rewriting hard, and seeded ways to partition them.

Nearly every value is a float[2], so any node can read any other. Half of the models reuse a few
names in all their bodies and functions.
"""

import json
import random

import numpy as np
from onnx import AttributeProto, TensorProto, numpy_helper
from onnx import helper as make

UNARY = ["Relu", "Neg", "Tanh", "Sigmoid", "Abs", "Identity"]
BINARY = ["Add", "Sub", "Mul"]
OPERATORS = [
    *UNARY,
    *BINARY,
    *["Clip", "Dropout", "Split", "Concat", "TopK", "Shape", "Reshape", "Cast", "LeakyRelu"],
    *["SequenceConstruct", "SequenceAt", "QuantizeLinear", "DequantizeLinear", "Gather"],
    *["If", "Loop"],
]
COMMON_NAMES = ["a", "b", "c", "d", "a_1", "b_1", "t", "F0/a", "ops_0"]
FEEDS = [
    {"x": np.float32([1, -2]), "y": np.float32([-0.3, 0.7]), "p": np.array(branch)}
    for branch in (True, False)
]


def declared(name, element=TensorProto.FLOAT, shape=(2,)):
    return make.make_tensor_value_info(name, element, shape)


def tensor(values, dtype=np.float32, name=""):
    return numpy_helper.from_array(np.array(values, dtype), name)


class Block:
    """The nodes of one graph, body or function. Each method in STEPS adds a few."""

    def __init__(self, maker, values, names, depth=0, in_function=False):
        self.maker, self.dice = maker, maker.dice
        self.values, self.names = list(values), set(names)
        self.depth, self.in_function = depth, in_function
        self.nodes, self.made = [], []

    def fill(self, steps):
        for step in self.dice.choices(list(STEPS), STEPS.values(), k=steps):
            results = step(self) or self.unary()
            self.values += results
            self.made += results
        return self

    def fresh_name(self):
        name = self.dice.choice(COMMON_NAMES)
        if not self.maker.reuses_names or name in self.names:
            name = self.maker.unique_name()
        self.names.add(name)
        return name

    def value(self):
        return self.dice.choice(self.values[-4:] if self.dice.random() < 0.6 else self.values)

    def add(self, op, *inputs, outputs=1, **attributes):
        results = [self.fresh_name() for _ in range(outputs)]
        name = self.maker.unique_name() if self.dice.random() < 0.3 else None
        self.nodes.append(make.make_node(op, inputs, results, name, **attributes))
        return results

    def literal(self, values, dtype=np.float32):
        return self.add("Constant", value=tensor(values, dtype))[0]

    def pass_on_slope(self, attribute):
        if self.in_function and self.dice.random() < 0.7:
            self.nodes[-1].attribute.add(
                name=attribute, ref_attr_name="slope", type=AttributeProto.FLOAT
            )

    def unary(self):
        return self.add(self.dice.choice(UNARY), self.value())

    def binary(self):
        return self.add(self.dice.choice(BINARY), self.value(), self.value())

    def constant(self):
        return [self.literal([self.dice.random(), -1])]

    def omitted_inputs(self):
        bound = "bound" if self.in_function else self.literal(0.3)
        return self.add("Clip", self.value(), *self.dice.choice([["", bound], [bound, ""], [""]]))

    def omitted_output(self):
        result = self.add("Dropout", self.value())
        self.nodes[-1].output.append(self.dice.choice(["", self.fresh_name()]))
        return result

    def several_outputs(self):
        if self.dice.random() < 0.4:
            return self.add("TopK", self.value(), self.literal([2], np.int64), outputs=2)[:1]
        count = {"num_outputs": 2} if self.maker.opset >= 18 else {}
        halves = self.add("Split", self.value(), outputs=2, **count)
        return self.add("Concat", halves[1], self.dice.choice(halves), axis=0)

    def shape_arithmetic(self):
        shape = self.add("Shape", self.value())
        if self.dice.random() < 0.6:
            return self.add("Reshape", self.value(), *shape)
        return self.add("Add", self.value(), *self.add("Cast", *shape, to=TensorProto.FLOAT))

    def sequence(self):
        both = self.add("SequenceConstruct", self.value(), self.value())
        return self.add("SequenceAt", *both, self.literal(1, np.int64))

    def quantised(self):
        scale = self.literal(0.125), self.literal(128, np.uint8)

        def rounded(value):
            return self.add("DequantizeLinear", *self.add("QuantizeLinear", value, *scale), *scale)

        shared = rounded(self.value())
        return shared + rounded(*self.add(self.dice.choice(UNARY), *shared))

    def attribute(self):
        result = self.add("LeakyRelu", self.value())
        self.pass_on_slope("alpha")
        return result

    def inner(self):
        return Block(self.maker, self.values, self.names, self.depth + 1, self.in_function)

    def as_body(self, results, inputs=(), first_outputs=()):
        weights = []
        if self.maker.ir_version > 3 and self.dice.random() < 0.25:
            weights.append(tensor([self.dice.random(), 2], name=self.fresh_name()))
            self.values.append(weights[0].name)
        self.fill(self.dice.randint(results, 3))
        outputs = [*first_outputs, *map(declared, self.dice.sample(self.made, results))]
        return make.make_graph(self.nodes, "body", inputs, outputs, weights)

    def branch(self):
        if self.depth >= 2:
            return None
        count = self.dice.randint(1, 2)
        bodies = {name: self.inner().as_body(count) for name in ("then_branch", "else_branch")}
        return self.add("If", "p", outputs=count, **bodies)

    def loop(self):
        if self.depth >= 2:
            return None
        trips, scans = self.literal(2, np.int64), self.dice.randint(0, 1)
        inner = self.inner()
        turn, going = inner.fresh_name(), inner.fresh_name()
        carried = inner.value() if self.dice.random() < 0.3 else inner.fresh_name()  # Shadows.
        inner.values.append(carried)
        inputs = [declared(turn, TensorProto.INT64, ()), declared(going, TensorProto.BOOL, ())]
        condition = declared(*inner.add("Identity", going), TensorProto.BOOL, ())
        body = inner.as_body(1 + scans, [*inputs, declared(carried)], [condition])
        last, *stacked = self.add("Loop", trips, "", self.value(), outputs=1 + scans, body=body)
        return [last, *(self.add("Gather", s, self.literal(0, np.int64))[0] for s in stacked)]

    def call(self):
        if not self.maker.functions:
            return None
        function = self.dice.choice(self.maker.functions)
        inputs = ["p", *(self.value() for _ in function.input[2:])]
        inputs.append(self.literal(0.1) if self.dice.random() < 0.7 else "")
        results = self.add(function.name, *inputs, outputs=len(function.output), domain="local")
        if self.dice.random() < 0.5:
            self.nodes[-1].attribute.append(make.make_attribute("slope", self.dice.random()))
        else:
            self.pass_on_slope("slope")
        return results


STEPS = {
    Block.unary: 24,
    Block.binary: 22,
    Block.constant: 4,
    Block.omitted_inputs: 5,
    Block.omitted_output: 3,
    Block.several_outputs: 5,
    Block.shape_arithmetic: 4,
    Block.sequence: 2,
    Block.quantised: 2,
    Block.attribute: 4,
    Block.branch: 7,
    Block.loop: 4,
    Block.call: 14,
}


class ModelMaker:
    def __init__(self, dice):
        self.dice = dice
        self.ir_version, self.opset = dice.choice([(3, 11), (7, 13), (8, 17), (10, 21), (10, 21)])
        self.reuses_names = dice.random() < 0.5
        self.imports = [make.make_opsetid("", self.opset)]
        self.functions = []
        self.names_made = 0

    def unique_name(self):
        self.names_made += 1
        return f"v{self.names_made}"

    def function(self):
        """Its last input may be left out."""
        block = Block(self, [], ["p", "bound"], depth=1, in_function=True)
        block.values += [block.fresh_name() for _ in range(self.dice.randint(1, 2))]
        inputs = ["p", *block.values, "bound"]
        block.fill(self.dice.randint(2, 3))
        outputs = self.dice.sample(block.made, self.dice.randint(1, 2))
        has_default = self.ir_version > 8 and self.dice.random() < 0.5
        slope = ([], [make.make_attribute("slope", 0.7)]) if has_default else (["slope"], [])
        name = f"F{len(self.functions)}"
        return make.make_function("local", name, inputs, outputs, block.nodes, self.imports, *slope)

    def model(self, steps):
        if self.ir_version >= 8:
            self.imports.append(make.make_opsetid("local", 1))
            for _ in range(self.dice.randint(0, 2)):
                self.functions.append(self.function())
        top = Block(self, "xyw", "pxyw").fill(steps)
        outputs = [top.made[-1], *self.dice.sample(top.values, self.dice.randint(0, 2))]
        inputs = [declared("x"), declared("y"), declared("p", TensorProto.BOOL, ())]
        if self.ir_version == 3 or self.dice.random() < 0.2:
            inputs.append(declared("w"))
        typed = [name for name in top.made if name not in outputs and self.dice.random() < 0.3]
        graph = make.make_graph(
            top.nodes,
            "random",
            inputs,
            list(map(declared, outputs)),
            [tensor([0.5, -2], name="w")],
            value_info=list(map(declared, typed)),
        )
        return make.make_model(
            graph, ir_version=self.ir_version, opset_imports=self.imports, functions=self.functions
        )


def random_model(seed, steps=None):
    dice = random.Random(seed)
    return ModelMaker(dice).model(steps or dice.randint(2, 10))


def some_operators(dice):
    share = dice.choice([0.4, 0.7, 0.9])
    return [op for op in [*OPERATORS, "F0"] if op == "Abs" or dice.random() < share]


def some_limits(dice):
    ranges = {
        "min_nodes": (1, 2),
        "max_nodes": (2, 5),
        "max_subgraphs": (0, 3),
        "max_weight_bytes": (0, 24),
    }
    return {name: dice.randint(*ends) for name, ends in ranges.items() if dice.random() < 0.15}


def random_backend_file(dice, name):
    def lines(**keys):
        return "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())

    text = lines(
        name=name,
        ops=some_operators(dice),
        grouping=dice.choice(["fewest", "connected", "each"]),
        ports=dice.choice(["per_value", "per_value", "per_use"]),
    )
    first, second = ("|".join(dice.sample(UNARY + BINARY, 4)) for _ in range(2))
    tables = [
        "[limits]\n" + lines(**some_limits(dice)) + "boundary = { tensors_only = true }\n",
        "[[pattern]]\n" + lines(name="chain", chain=[f"a = {first}", f"b = {second}", "Relu?"]),
        "[[pattern]]\n" + lines(name="fork", steps=[f"a = {first}(...)", "Add|Mul|Sub(a, _)"]),
        "[[quantised]]\n" + lines(ops=UNARY),
        "[defaults]\n" + lines(types=["float32", "bool"], static_shapes=True),
    ]
    return text + "".join(table for table in tables if dice.random() < 0.3)
