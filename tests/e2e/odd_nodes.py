"""Seeded models of one node, which has its operator's ports and attributes but odd values.

Most of shape inference is particular to one operator, and trusts that the model was checked.
"""

import random

import numpy as np
import onnx.defs
from onnx import TensorProto, ValueInfoProto
from onnx import helper as make
from random_models import declared, tensor

SCHEMAS = sorted(
    onnx.defs.get_all_schemas_with_history(), key=lambda s: (s.name, s.domain, s.since_version)
)
EDGES = [2**31 - 1, 2**31, 2**32, 2**40, 2**62, 2**63 - 1, -(2**31), -(2**63)]
WORDS = ["", "NOTSET", "SAME_UPPER", "VALID", "bidirectional", "not_larger", "none", "TF", "DCR"]
EQUATIONS = ["ij,jk", "...i,...->...", "i...,j->ij...", "->", "ii->i", "a,b,c->z", "...,...,i"]
Option = onnx.defs.OpSchema.FormalParameterOption


class OddNode:
    def __init__(self, schema, dice):
        self.schema, self.dice = schema, dice
        self.rank = dice.randint(1, 5)
        self.oddness = dice.choice([0.03, 0.15, 0.5])
        self.inputs, self.weights = [], []

    def is_odd(self):
        return self.dice.random() < self.oddness

    def number(self):
        if not self.is_odd():
            return self.dice.choice([1, 1, 2])
        return self.dice.choice([0, 0, 0, -1, -2, 3, 7, -7, self.dice.choice(EDGES)])

    def numbers(self):
        usual = [self.rank, self.rank - 2, 2 * self.rank - 4, 2 * self.rank, 1]
        count = self.dice.randint(0, 6) if self.is_odd() else self.dice.choice(usual)
        return [self.number() for _ in range(count)]

    def shape(self, rank):
        if self.is_odd():
            rank = self.dice.randint(-1, 6)
        sizes = (self.dice.choice(["N", None, abs(self.number() + 1) - 1]) for _ in range(rank))
        return None if rank < 0 else [size if self.is_odd() else 2 for size in sizes]

    def operand(self, formal):
        name = f"x{len(self.inputs) + len(self.weights)}"
        is_index = "tensor(float)" not in formal.types and "tensor(int64)" in formal.types
        element = TensorProto.INT64 if is_index else TensorProto.FLOAT
        if self.dice.random() < (0.7 if is_index else 0.1):
            values = self.numbers() if self.dice.random() < 0.7 else self.number()
            self.weights.append(tensor(values, np.int64 if is_index else np.float32, name))
            return name
        if self.dice.random() < self.oddness / 3:
            element = self.dice.randint(0, 28)
        value = declared(name, element, self.shape(1 if is_index else self.rank))
        wrappers = {"seq": make.make_sequence_type_proto, "opt": make.make_optional_type_proto}
        kind = self.dice.choice(sorted(formal.types))[:3]
        if self.dice.random() < self.oddness / 3:
            kind = self.dice.choice([*wrappers, "ten", "none"])
        if kind in wrappers:
            value.type.CopyFrom(wrappers[kind](value.type))
        self.inputs.append(ValueInfoProto(name=name) if kind == "none" else value)
        return name

    def ports(self, formals, name_of):
        names = []
        for formal in formals:
            if formal.option == Option.Optional and self.dice.random() < 0.4:
                names.append("")
            else:
                count = self.dice.randint(1, 3) if formal.option == Option.Variadic else 1
                names += [name_of(formal) for _ in range(count)]
        while names and not names[-1] and not self.is_odd():
            names.pop()
        return names

    def body(self):
        inputs = [declared(f"b{i}", shape=self.shape(1)) for i in range(self.dice.randint(0, 4))]
        known = [*inputs, *self.inputs]
        outputs = self.dice.choices(known, k=self.dice.randint(0, 4)) if known else []
        return make.make_graph([], "body", inputs, outputs)

    def attribute(self, name, kind):
        makers = {
            "INT": self.number,
            "INTS": self.numbers,
            "FLOAT": lambda: float(self.number()),
            "FLOATS": lambda: [float(each) for each in self.numbers()],
            "STRING": lambda: self.dice.choice(EQUATIONS if name == "equation" else WORDS),
            "STRINGS": lambda: [self.dice.choice(WORDS) for _ in self.numbers()],
            "TENSOR": lambda: tensor(self.numbers(), np.int64),
            "GRAPH": self.body,
        }
        if kind.name not in makers:
            return onnx.AttributeProto(name=name, type=kind.value)
        return make.make_attribute(name, makers[kind.name](), attr_type=kind.value)

    def model(self):
        schema, outputs = self.schema, (f"y{i}" for i in range(99))
        node = make.make_node(
            schema.name,
            self.ports(schema.inputs, self.operand),
            self.ports(schema.outputs, lambda _: next(outputs)),
            domain=schema.domain,
        )
        for name, attribute in sorted(schema.attributes.items()):
            if attribute.required or self.dice.random() < 0.5:
                node.attribute.append(self.attribute(name, attribute.type))
        results = [ValueInfoProto(name=name) for name in node.output if name]
        return make.make_model(
            make.make_graph([node], "odd", self.inputs, results, self.weights),
            opset_imports=[make.make_opsetid(schema.domain, schema.since_version)],
        )


def odd_model(seed):
    """Seeds in a row go through all operators in all their versions."""
    return OddNode(SCHEMAS[seed % len(SCHEMAS)], random.Random(seed)).model()
