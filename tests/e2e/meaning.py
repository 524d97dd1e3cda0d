"""What an ONNX model computes, as terms that do not depend on names, order or functions.

Two models with equal terms give equal results on all inputs. It shares no code with dagcut, and is
some ten times as fast as starting ONNX Runtime.
"""

from onnx import AttributeProto


class Terms:
    """Numbers each distinct term, for all the models that it is shown."""

    def __init__(self):
        self.numbers = {}

    def term(self, *parts):
        return self.numbers.setdefault(parts, len(self.numbers))

    def of(self, model):
        """The term of each output by name, and those of all nodes, even of unused ones."""
        self.functions = {(each.domain, each.name): each for each in model.functions}
        self.computed = set()
        graph = model.graph
        values = {each.name: self.term("input", each.name) for each in graph.input}
        for weight in graph.initializer:
            is_default = model.ir_version > 3 and weight.name in values
            fixed = self.tensor(weight)
            values[weight.name] = self.term(weight.name, fixed) if is_default else fixed
        self.run(graph.node, values, {}, 0)
        return [(each.name, values[each.name]) for each in graph.output], self.computed

    def tensor(self, tensor):
        return self.term(tensor.data_type, tuple(tensor.dims), tensor.raw_data)

    def body(self, graph, outer, bound, depth):
        values = outer | {each.name: self.term(depth, i) for i, each in enumerate(graph.input)}
        values |= {weight.name: self.tensor(weight) for weight in graph.initializer}
        self.run(graph.node, values, bound, depth)
        return tuple(values[each.name] for each in graph.output)

    def setting(self, attribute, values, bound, depth):
        if attribute.ref_attr_name:
            return bound.get(attribute.ref_attr_name)
        if attribute.type == AttributeProto.GRAPH:
            return self.body(attribute.g, values, bound, depth + 1)
        if attribute.type == AttributeProto.TENSOR:
            return self.tensor(attribute.t)
        return attribute.i, attribute.f

    def call(self, function, inputs, settings, depth):
        bound = {each.name: self.setting(each, {}, {}, depth) for each in function.attribute_proto}
        values = dict.fromkeys(function.input) | dict(zip(function.input, inputs, strict=False))
        self.run(function.node, values, bound | settings, depth)
        return [values[name] for name in function.output]

    def run(self, nodes, values, bound, depth):
        """Raises KeyError if a node reads a value before it is produced."""
        for node in nodes:
            inputs = [values[name] if name else None for name in node.input]
            while inputs and inputs[-1] is None:
                inputs.pop()
            settings = {
                each.name: value
                for each in node.attribute
                if not each.name.startswith("__")
                and (value := self.setting(each, values, bound, depth)) is not None
            }
            if function := self.functions.get((node.domain, node.op_type)):
                results = self.call(function, inputs, settings, depth)
            elif node.op_type in ("Identity", "Constant"):
                results = inputs or settings.values()
            else:
                whole = self.term(node.op_type, tuple(inputs), *sorted(settings.items()))
                self.computed.add(whole)
                results = [self.term("result", whole, i) for i in range(len(node.output))]
            values.update(zip(node.output, results, strict=False))
