"""The behaviour of operators, functions, methods and layers, from their schemas where possible."""

import inspect
import operator
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import lru_cache
from typing import Any

import torch
from torch import nn
from torch._library.utils import is_impure
from torch._ops import OpOverload, OpOverloadPacket
from torch.fx.node import _side_effectful_functions

from dagcut.torch._behaviour import (
    EVERY,
    FIRST,
    OUT,
    PURE,
    UNKNOWN,
    VIEW,
    Behaviour,
    OffIfNone,
    Parameter,
    Returns,
)


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# An operator that is made of others may return its input although its schema does not say so, as
# dropout, type_as and einsum do. These common ones never do.
_ALWAYS_FRESH = _names("""
    adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d argsort avg_pool1d batch_norm concat
    conv1d conv2d conv3d conv_transpose1d conv_transpose2d conv_transpose3d cross_entropy_loss
    group_norm instance_norm layer_norm linear log_softmax matmul max_pool1d max_pool2d max_pool3d
    one_hot pad prelu relu6 rms_norm scaled_dot_product_attention selu softmax std var where
    cat max mean min stack sum upsample_bilinear2d upsample_nearest2d
""")
# These may, although they are primitive or pointwise.
_SECRETLY_ALIASING = _names("""
    _unsafe_view conj_physical dequantize lift unsafe_chunk unsafe_split unsafe_split_with_sizes
    set_ set_data _to_dense
""")
_SWITCHES = _names("training train use_input_stats dropout_p")
_STATISTICS = _names("running_mean running_var")
_DRAWING = _names("dropout_p _random_samples generator")

# Methods and attributes that describe a tensor, and methods that have no operator of their name.
_FACTS = _names("""
    device dim dtype element_size get_device is_complex is_contiguous is_cuda is_floating_point item
    layout ndim ndimension nelement numel requires_grad storage_offset tolist
""")
_EXTENTS = _names("shape size stride")
_CASTS = _names("bfloat16 bool byte char cpu cuda double float half int long short type new_tensor")
_FUNCTIONAL_MODULES = _names("torch.functional torch.nn.functional torch.nn.init")
_NOT_IN_PLACE = _names("index inv invert")
_ATEN_NAME_OF = {"concatenate": "concat", "cross_entropy": "cross_entropy_loss"}


def _with_parameters(known: Behaviour, name: str, parameters: Iterable[Parameter]) -> Behaviour:
    """Adds what only the names of parameters tell, for one of torch's own operators."""
    listed = list(parameters)
    if not any(part in name for part in ("no_training", "backward", "functional")):
        known = replace(
            known, writes=(*known.writes, *(p for p in listed if p.name in _STATISTICS))
        )
    # An in-place operator changes its version counter, and may its values, whatever the switch.
    if FIRST in known.writes or OUT in known.writes:
        return known
    return replace(known, switches=tuple(p for p in listed if p.name in _SWITCHES))


def _of_overload(overload: OpOverload) -> Behaviour:
    schema, name = overload._schema, overload._opname
    parameters = {
        Parameter(
            each.name, None if each.kwarg_only else place, each.default_value
        ): each.alias_info
        for place, each in enumerate(schema.arguments)
    }
    annotated = {parameter: alias for parameter, alias in parameters.items() if alias is not None}
    is_composite = torch._C._dispatch_has_kernel(overload._name) and (
        overload.has_kernel_for_dispatch_key(torch.DispatchKey.CompositeImplicitAutograd)
    )
    is_fresh = overload.namespace == "aten" and (
        name in _ALWAYS_FRESH or torch.Tag.pointwise in overload.tags
    )
    may_hide_alias = name in _SECRETLY_ALIASING or (is_composite and not is_fresh and not annotated)
    is_tuple = len(schema.returns) > 1 or any(r.type.kind() == "ListType" for r in schema.returns)
    known = Behaviour(
        writes=tuple(parameter for parameter, alias in annotated.items() if alias.is_write),
        aliases=(EVERY,) if may_hide_alias else tuple(annotated),
        random=torch.Tag.nondeterministic_seeded in overload.tags,
        # An operator that returns nothing and writes nothing exists for some other effect.
        impure=overload in _side_effectful_functions
        or "c10d" in overload.namespace
        or (not schema.is_mutable and not schema.returns)
        or (not schema.is_mutable and is_impure(overload, impure_random=False)),
        returns=Returns.TUPLE if is_tuple else Returns.TENSOR,
    )
    return _with_parameters(known, name, parameters) if overload.namespace == "aten" else known


def _of_packet(packet: object) -> Behaviour | None:
    """What any of an operator's overloads may do, less those that only TorchScript has."""
    if not isinstance(packet, OpOverloadPacket):
        return None
    merged = None
    for name in packet.overloads():  # type: ignore[no-untyped-call]
        overload = getattr(packet, name)
        # `in_call` sees to `out=`, which is how torch's functions reach those overloads.
        has_out = any(argument.name == "out" for argument in overload._schema.arguments)
        if torch._C._dispatch_has_kernel(overload._name) and not (has_out and name != "default"):
            one = _of_overload(overload)
            merged = one if merged is None else merged | one
    return merged


def _of_aten(name: str) -> Behaviour | None:
    return _of_packet(getattr(torch.ops.aten, _ATEN_NAME_OF.get(name, name), None))


def _of_torch_function(function: Callable[..., Any], name: str) -> Behaviour:
    """For those written in Python, whose parameters need not be their operator's."""
    kernel = _of_aten(name) or replace(VIEW, returns=Returns.EITHER)
    parameters = {
        each.name: Parameter(
            each.name, None if each.kind is each.KEYWORD_ONLY else place, each.default
        )
        for place, each in enumerate(inspect.signature(function).parameters.values())
    }
    known = Behaviour(
        aliases=(EVERY,) if kernel.aliases else (),
        random=kernel.random
        or not _DRAWING.isdisjoint(parameters)
        or any(part in name for part in ("dropout", "fractional", "gumbel", "lowrank")),
        returns=Returns.TENSOR
        if kernel.returns is Returns.TENSOR and "return_indices" not in parameters
        else Returns.EITHER,
        inplace=parameters.get("inplace"),
    )
    if name.endswith("_"):
        return known.writing(EVERY)
    if "max_norm" in parameters:  # An embedding that renormalises its table.
        switch = OffIfNone("max_norm", parameters["max_norm"].position)
        return replace(known, writes=(EVERY,), switches=(switch,))
    return _with_parameters(known, name, parameters.values())


def _of_python_operator(name: str) -> Behaviour:
    if name in ("setitem", "delitem"):
        return Behaviour(writes=(FIRST,), aliases=(EVERY,))
    if name.startswith("i") and hasattr(operator, f"__{name}__") and name not in _NOT_IN_PLACE:
        return PURE.writing(FIRST)
    if name == "call":
        return UNKNOWN
    return Behaviour(aliases=(FIRST,)) if name in ("getitem", "pos") else PURE


@lru_cache(maxsize=4096)
def of_method(name: str) -> Behaviour:
    if name in _FACTS:
        return PURE
    if name in _EXTENTS:
        return Behaviour(returns=Returns.EITHER)
    if name in _CASTS:
        return Behaviour(aliases=(FIRST,))
    if name.startswith("__") and hasattr(operator, name):
        return _of_python_operator(name.strip("_"))
    known = _of_aten(name) or UNKNOWN
    # A method written in Python may let its caller choose among its operator's results.
    method = getattr(torch.Tensor, name, None)
    options = inspect.signature(method).parameters if inspect.isfunction(method) else ()
    chooses = any(option.startswith("return_") for option in options)
    return replace(known, returns=Returns.EITHER) if known.is_known and chooses else known


def of_attribute(name: object) -> Behaviour:
    """For `getattr(value, name)`."""
    return of_method(name) if name in _FACTS or name in _EXTENTS else VIEW


@lru_cache(maxsize=4096)
def of_function(function: Callable[..., Any]) -> Behaviour:
    # ExecuTorch's edge operators wrap torch's.
    for candidate in (function, getattr(function, "_op", None)):
        if isinstance(candidate, OpOverload):
            return _of_overload(candidate)
    if isinstance(function, OpOverloadPacket):
        return _of_packet(function) or UNKNOWN

    name = getattr(function, "__name__", "")
    module = getattr(function, "__module__", None) or ""
    if module == "_operator":
        return _of_python_operator(name)
    if module == "math" or function in (abs, bool, divmod, float, int, len, pow, round):
        return PURE
    if function in (max, min, sum, tuple, list, slice, torch.as_tensor, torch.asarray):
        return VIEW
    if getattr(torch.Tensor, name, None) is function:
        return of_method(name)
    if module.partition(".")[0] != "torch":
        return UNKNOWN
    if name.startswith("sym_") or name in _FACTS or function is torch.tensor:
        return PURE
    if name.startswith(("_assert", "_check")):
        return Behaviour(impure=True)
    if not inspect.isfunction(function):
        return _of_aten(name) or replace(UNKNOWN, barrier=True)
    # Some of torch.nn.functional's are made by a helper, which picks one of two by a flag.
    if function is getattr(nn.functional, name, None) or module in _FUNCTIONAL_MODULES:
        return _of_torch_function(function, name)
    return replace(UNKNOWN, barrier=True)


_FRESH_LAYERS = _names("""
    activation batchnorm conv instancenorm linear loss normalization pooling rnn sparse
""")


def of_layer(layer: nn.Module) -> Behaviour:
    """For one module, less its children."""
    package, _, family = type(layer).__module__.rpartition(".")
    has_hooks = layer._forward_hooks or layer._forward_pre_hooks
    if package != "torch.nn.modules" or has_hooks:
        return UNKNOWN
    is_fresh = family in _FRESH_LAYERS and not isinstance(layer, nn.Identity)
    rate = getattr(layer, "dropout", 0)
    drops = (
        family == "dropout" or isinstance(layer, nn.RReLU) or (isinstance(rate, float) and rate > 0)
    )
    is_tuple = family == "rnn" or isinstance(layer, nn.MultiheadAttention)
    known = Behaviour(
        aliases=() if is_fresh else (EVERY,),
        writes_state=getattr(layer, "max_norm", None) is not None
        or (layer.training and any(buffer is not None for buffer in layer._buffers.values())),
        random=(layer.training and drops) or "FractionalMaxPool" in type(layer).__name__,
        returns=Returns.ANYTHING
        if is_tuple or getattr(layer, "return_indices", False) or family == "container"
        else Returns.TENSOR,
    )
    return known.writing(EVERY) if getattr(layer, "inplace", False) else known
