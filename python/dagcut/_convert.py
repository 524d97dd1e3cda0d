"""The native module's helpers. NumPy and onnx are imported only when something needs them."""

from __future__ import annotations

from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, cast, get_args

from dagcut import _checks, _native
from dagcut.errors import UsageError
from dagcut.types import Array, AttributeValue, Dim, Kind, Storage, Type

if TYPE_CHECKING:
    import onnx

KINDS = get_args(Kind)
STORAGES = get_args(Storage)


def make_type(kind: int, element: str, shape: list[Dim] | None, storage: int) -> Type:
    dims = None if shape is None else tuple(shape)
    return Type(element, dims, kind=KINDS[kind], storage=STORAGES[storage])


def type_fields(value: object) -> tuple[int, int, tuple[Dim, ...] | None, int]:
    type = _checks.expect("a value's type", value, Type)
    element = _native.element_types.index(type.element)
    return KINDS.index(type.kind), element, type.shape, STORAGES.index(type.storage)


# Elements are numbered and packed as in ONNX, which also knows the NumPy type for each.


def make_array(type: Type, elements: bytes) -> Array:
    import onnx

    tensor = onnx.TensorProto(
        data_type=_native.element_types.index(type.element),
        dims=cast("tuple[int, ...]", type.shape),
        raw_data=elements,
    )
    return onnx.numpy_helper.to_array(tensor).copy()


def array_fields(array: Array) -> tuple[Type, bytes]:
    import onnx

    if array.dtype.kind in "OSU":
        raise UsageError(f"a tensor must hold numbers, not {array.dtype}")
    tensor = onnx.numpy_helper.from_array(array.astype(array.dtype.newbyteorder("="), copy=False))
    return Type(_native.element_types[tensor.data_type], array.shape), tensor.raw_data


def make_model(serialized: bytes, weights_folder: str | None) -> onnx.ModelProto:
    import onnx

    model: onnx.ModelProto = onnx.ModelProto.FromString(serialized)
    if weights_folder is not None:
        onnx.load_external_data_for_model(model, weights_folder)
    return model


def plain_number(number: Any) -> int | float:
    if isinstance(number, Integral):
        return _checks.integer("an attribute", int(number), least=-_checks.LARGEST_INTEGER - 1)
    return float(number)


def plain_attribute(value: object) -> AttributeValue:
    """The same value as a built-in scalar, a list of one such type, or an array."""
    if isinstance(value, bool | str):
        return value
    if isinstance(value, Real):
        return plain_number(value)
    if isinstance(value, list | tuple):
        if all(isinstance(item, str) for item in value):
            return list(value)
        if all(isinstance(item, Integral) for item in value):
            return [plain_number(item) for item in value]
        if all(isinstance(item, Real) for item in value):
            return [float(item) for item in value]
        raise TypeError("an attribute's list must hold only numbers or only strings")

    import numpy as np

    if isinstance(value, np.bool_):
        return bool(value)
    if isinstance(value, np.ndarray):
        return value
    raise _checks.wrong_type("an attribute", "a number, a string, a list or an array", value)
