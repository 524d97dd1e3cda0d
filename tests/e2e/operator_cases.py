"""Small random models around each kind of operator, with random attributes, shapes and layouts."""

import math
import random

import numpy as np
from onnx import TensorProto, helper, numpy_helper

UNARY = ["Abs", "Elu", "Erf", "HardSigmoid", "LeakyRelu", "Neg", "Relu", "Sigmoid", "Softplus"]
BINARY = ["Add", "Sub", "Mul", "Max", "Min", "Sum", "Mean"]
REDUCTIONS = ["L1", "L2", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare"]


class Sketch(random.Random):
    """A model in the making, and the dice that decide it."""

    def __init__(self, seed, opset=None):
        super().__init__(seed)
        self.numbers = np.random.default_rng(seed)
        self.opset = opset or self.choice([11, 13, 18, 22])
        self.nodes, self.weights, self.feeds = [], [], {}

    def chance(self, probability=0.5):
        return self.random() < probability

    def add(self, op, *inputs, **attributes):
        name = f"{op}{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [name], name, **attributes))
        return name

    def weight(self, array, dtype=np.float32):
        self.weights.append(
            numpy_helper.from_array(np.array(array, dtype), f"w{len(self.weights)}")
        )
        return self.weights[-1].name

    def feed(self, array, dtype=np.float32):
        name = f"x{len(self.feeds)}"
        self.feeds[name] = np.array(array, dtype, order="C")
        return name

    def normal(self, shape, scale=1.0):
        return self.numbers.normal(0, scale, shape)

    def data(self, shape):
        """An input, which may arrive with its axes in another order."""
        array = self.normal(shape)
        if len(shape) < 2 or self.chance(0.6):
            return self.feed(array)
        order = self.sample(range(len(shape)), len(shape))
        return self.add("Transpose", self.feed(array.transpose(order)), perm=np.argsort(order))

    def operand(self, array):
        return self.weight(array) if self.chance(0.7) else self.feed(array)

    def listed(self, op, x, axes, since, **attributes):
        """For an operator whose axes became an input in opset `since`."""
        if self.opset < since:
            return self.add(op, x, axes=axes or None, **attributes)
        give = self.choice([self.weight, self.feed])
        return self.add(op, x, *([give(axes, np.int64)] if axes else []), **attributes)

    def shape(self, least_rank=0, most_rank=5):
        sizes = [1, 1, 2, 3, 4, 5, 17]
        return [self.choice(sizes) for _ in range(self.randint(least_rank, most_rank))]

    def narrower(self, shape):
        """A shape that broadcasts to `shape`."""
        style = self.choice(["same", "one axis", "any"])
        kept = self.choice([1, len(shape) - 1])
        if style == "one axis":
            shape = [size if axis == kept else 1 for axis, size in enumerate(shape)]
        if style == "any":
            shape = [self.choice([1, size]) for size in shape][self.randint(0, len(shape)) :]
        return shape

    def epilogue(self, x, shape):
        """A few element-wise nodes, of the kinds that fuse into what comes before them."""
        for _ in range(self.randint(0, 4)):
            if self.chance(0.3):
                x = self.add(self.choice(UNARY), x)
                continue
            narrower = self.narrower(shape)
            other = self.choice([self.data(narrower), self.weight(self.normal(narrower)), x])
            x = self.add(
                self.choice(["Add", "Add", "Mul", "Sub", "Max"]), *self.sample([x, other], 2)
            )
        return x

    def model(self, *outputs, open_sizes=False):
        def declared(name, array):
            shape = [None] * array.ndim if open_sizes and array.dtype != np.int64 else array.shape
            element = helper.np_dtype_to_tensor_dtype(array.dtype)
            return helper.make_tensor_value_info(name, element, shape)

        inputs = [declared(*feed) for feed in self.feeds.items()]
        results = [helper.make_tensor_value_info(y, TensorProto.FLOAT, None) for y in outputs]
        graph = helper.make_graph(self.nodes, "case", inputs, results, self.weights)
        opsets = [helper.make_opsetid("", self.opset)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def element_wise(s):
    shape = s.shape(most_rank=6)
    x, other = s.data(s.narrower(shape)), s.data(s.narrower(shape))
    kind = s.choice(["binary", "binary", "Div", "Clip", "Pow", "Where", "PRelu"])
    if kind == "Div":
        return s.add("Div", x, s.add("Exp", other))
    if kind == "Clip":
        return s.add("Clip", x, *(s.choice([s.operand(s.gauss()), ""]) for _ in range(2)))
    if kind == "Pow":
        return s.add("Pow", s.add("Exp", x), s.weight(s.choice([-1, 0, 0.5, 1, 2, 3, 1.7])))
    if kind == "Where":
        return s.add("Where", s.feed(s.normal(s.narrower(shape)) > 0, bool), x, other)
    if kind == "PRelu":
        return s.add("PRelu", s.data(shape), other)
    return s.epilogue(s.add(s.choice(BINARY), x, other), shape)


def window(s, axes, most_pad):
    attributes = {
        "kernel_shape": [s.randint(1, 4) for _ in range(axes)],
        "strides": [s.choice([1, 1, 2, 3]) for _ in range(axes)],
    }
    if s.chance(0.3):
        return attributes | {"auto_pad": s.choice(["VALID", "SAME_UPPER", "SAME_LOWER"])}
    if s.chance(0.3):
        attributes["dilations"] = [s.randint(1, 2) for _ in range(axes)]
    if s.chance(0.7):
        attributes["pads"] = [s.randint(0, most_pad(k)) for k in 2 * attributes["kernel_shape"]]
    return attributes


def convolution(s, op="Conv"):
    axes, groups = s.choice([1, 2, 2, 3]), s.choice([1, 1, 2, 16])
    ins, outs = (s.choice([1, 3, 8] if groups > 1 else [1, 3, 16, 40]) for _ in range(2))
    attributes = window(s, axes, lambda kernel: min(kernel, 3))
    x = s.data([s.randint(1, 2), groups * ins, *(s.randint(7, 10) for _ in range(axes))])
    channels = [groups * outs, ins] if op == "Conv" else [groups * ins, outs]
    kernel = attributes["kernel_shape"]
    weights = s.operand(s.normal(channels + kernel, (ins * math.prod(kernel)) ** -0.5))
    bias = [s.operand(s.normal(groups * outs))] if s.chance() else []
    if op == "ConvTranspose" and s.chance():
        attributes["output_padding"] = [s.randrange(stride) for stride in attributes["strides"]]
    y = s.add(op, x, weights, *bias, group=groups, **attributes)
    if s.chance(0.3):
        y = s.add("Add", y, s.add(op, x, weights, group=groups, **attributes))
    if s.chance(0.3):
        y = batch_norm(s, y, groups * outs)
    return s.epilogue(y, [1, groups * outs] + [1] * axes)


def transposed_convolution(s):
    return convolution(s, "ConvTranspose")


def pooling(s):
    axes = s.randint(1, 3)
    x = s.data([s.randint(1, 2), s.choice([1, 3, 20]), *(s.randint(7, 11) for _ in range(axes))])
    op = s.choice(["MaxPool", "AveragePool"] * 3 + ["GlobalMaxPool", "GlobalAveragePool"])
    if op.startswith("Global"):
        return s.add(op, x)
    attributes = window(s, axes, lambda kernel: kernel - 1) | {"ceil_mode": s.randint(0, 1)}
    if op == "AveragePool":
        attributes.pop("dilations", None)
        attributes["count_include_pad"] = s.randint(0, 1)
    return s.add(op, x, **attributes)


def matrix_product(s):
    m, k, n = (s.choice([1, 2, 7, 32, 70]) for _ in range(3))
    if s.chance(0.3):
        flip_a, flip_b = s.randint(0, 1), s.randint(0, 1)
        a = s.data([k, m] if flip_a else [m, k])
        b = s.operand(s.normal([n, k] if flip_b else [k, n], k**-0.5))
        c = [s.operand(s.normal(s.narrower([m, n])))] if s.chance(0.8) else []
        factors = {name: s.choice([1.0, 1.0, 0.0, -0.5]) for name in ["alpha", "beta"]}
        return s.epilogue(s.add("Gemm", a, b, *c, transA=flip_a, transB=flip_b, **factors), [m, n])
    batch = s.shape(most_rank=3)
    a, b = (
        s.choice([[k], matrix, s.narrower(batch) + matrix, batch + matrix])
        for matrix in ([m, k], [k, n])
    )
    right = s.weight(s.normal(b, k**-0.5)) if s.chance() else s.data(b)
    return s.epilogue(s.add("MatMul", s.data(a), right), (np.zeros(a) @ np.zeros(b)).shape)


def reduction(s):
    shape = s.shape(least_rank=1)
    rank = len(shape)
    if s.chance(0.3):
        op = s.choice(["Softmax", "LogSoftmax"])
        return s.add(op, s.data(shape), axis=s.randrange(-rank, rank))
    op = "Reduce" + s.choice(REDUCTIONS)
    axes = [axis - s.choice([0, rank]) for axis in s.sample(range(rank), s.randint(0, rank))]
    since = 13 if op == "ReduceSum" else 18
    return s.listed(op, s.data(shape), axes, since, keepdims=s.randint(0, 1))


def batch_norm(s, x, channels):
    scale, shift, mean = (s.operand(s.normal(channels)) for _ in range(3))
    variance = s.operand(s.numbers.uniform(0.5, 2, channels))
    return s.add("BatchNormalization", x, scale, shift, mean, variance, epsilon=0.01)


def normalisation(s):
    s.opset = 22
    shape = [s.randint(1, 3), 6, *s.shape(most_rank=2), s.randint(4, 40)]
    x = s.data(shape)
    op = s.choice(["Batch", "Instance", "Group", "Layer"]) + "Normalization"
    if op == "BatchNormalization":
        return batch_norm(s, x, 6)
    attributes = {"epsilon": s.choice([1e-5, 0.1])}
    affine = [6], [6]
    if op == "GroupNormalization":
        attributes["num_groups"] = s.choice([1, 2, 6])
    if op == "LayerNormalization":
        attributes["axis"] = s.randrange(-len(shape), len(shape))
        affine = [shape[attributes["axis"] :]] * s.randint(1, 2)
    return s.add(op, x, *(s.operand(s.normal(part)) for part in affine), **attributes)


def rearrangement(s):
    shape = s.shape(least_rank=1)
    x = s.add("Neg", s.data(shape))
    for _ in range(s.randint(1, 4)):
        op = s.choice(["Transpose", "Reshape", "Flatten", "Unsqueeze", "Concat", "Dropout"])
        axis = s.randrange(len(shape))
        if op == "Transpose":
            order = s.sample(range(len(shape)), len(shape))
            x, shape = s.add(op, x, perm=order), [shape[i] for i in order]
        elif op == "Reshape":
            shape = [*shape[:axis], math.prod(shape[axis : axis + 2]), *shape[axis + 2 :]]
            split = next((factor for factor in [2, 3] if shape[axis] % factor == 0), 1)
            shape[axis : axis + 1] = [shape[axis] // split, split]
            x = s.add(op, x, s.weight([*shape[:-1], -1], np.int64))
        elif op == "Flatten":
            x, shape = s.add(op, x, axis=axis), [math.prod(shape[:axis]), math.prod(shape[axis:])]
        elif op == "Unsqueeze":
            x = (
                s.add(op, x, axes=[axis])
                if s.opset < 13
                else s.add(op, x, s.weight([axis], np.int64))
            )
            shape = [*shape[:axis], 1, *shape[axis:]]
        elif op == "Concat":
            more = s.randint(0, 3)
            other = s.data([*shape[:axis], more, *shape[axis + 1 :]])
            copies = s.choice([1, 1, 1, 2, 70 if math.prod(shape) < 100 else 1])
            x = s.add(op, *s.sample([other] + [x] * copies, copies + 1), axis=axis)
            shape = [*shape[:axis], copies * shape[axis] + more, *shape[axis + 1 :]]
        else:
            x = s.add(op, x)
    return x


def spelled_out(s):
    """A layer normalisation or a GELU as exporters write them, or something nearly like one."""
    shape = [*s.shape(most_rank=2), s.randint(4, 40)]
    x = s.data(shape)

    def either(op, *inputs):
        return s.add(op, *s.sample(inputs, 2))

    def mostly(usual, other):
        return usual if s.chance(0.85) else other

    def average(y):
        axes = [mostly(-1, 0)]
        if s.opset < 18:
            return s.add("ReduceMean", y, axes=axes)
        return s.add("ReduceMean", y, s.weight(axes, np.int64))

    if s.chance():
        erf = s.add("Erf", s.add("Div", x, s.weight(mostly(2**0.5, 1.4))))
        factors = [x, s.weight(mostly(0.5, 0.4)), either("Add", erf, s.weight(mostly(1, 2)))]
        s.shuffle(factors)
        return either("Mul", either("Mul", *factors[:2]), factors[2])
    centred = s.add("Sub", x, average(mostly(x, s.add("Neg", x))))
    variance = average(s.add("Pow", centred, s.weight(mostly(2, 4))))
    y = s.add("Div", centred, s.add("Sqrt", either("Add", variance, s.weight(0.01))))
    for op in ["Mul", "Add"]:
        y = mostly(either(op, y, s.operand(s.normal(mostly(shape[-1], 1)))), y)
    return y


def attention(s):
    batch, heads = s.randint(1, 3), s.choice([1, 2, 5])
    rows, columns, depth, width = (s.choice([1, 3, 16, 33, 70]) for _ in range(4))

    def per_head(length, size, order=(0, 2, 1, 3)):
        if s.chance():
            return s.add("Transpose", s.feed(s.normal([batch, length, heads, size])), perm=order)
        return s.data([[batch, length, heads, size][axis] for axis in order])

    y = s.add("MatMul", per_head(rows, depth), per_head(columns, depth, (0, 2, 3, 1)))
    y = (
        s.add("Div", y, s.weight(depth**0.5))
        if s.chance()
        else s.add("Mul", s.weight(1 / depth), y)
    )
    if s.chance(0.8):
        hidden = s.normal(s.narrower([batch, heads, rows, columns])) > 0
        mask = s.operand(hidden * s.choice([-3.0, np.finfo(np.float32).min]))
        y = s.add("Add", *s.sample([y, mask], 2))
    y = s.add("MatMul", s.add("Softmax", y, axis=s.choice([-1, 3, 3, 2])), per_head(columns, width))
    return s.add("Transpose", y, perm=[0, 2, 1, 3]) if s.chance() else y


FAMILIES = [
    element_wise,
    convolution,
    transposed_convolution,
    pooling,
    matrix_product,
    reduction,
    normalisation,
    rearrangement,
    spelled_out,
    attention,
]
