"""A whole vector as one value in Numba code.

A `Row` is an LLVM vector of floats, so `a * x + y` on rows compiles to straight-line SIMD code for
whichever CPU runs it, with no loop, temporary array or aliasing check. Rows live in tables: 2-D
arrays made by `as_table`, whose element type carries the width. Numba therefore compiles, and
caches, one version of a kernel per hidden size.

Callers leave out the first parameter of an `intrinsic`, which Numba supplies.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

_FLAGS = ("contract", "reassoc", "nsz", "arcp")  # Not "nnan": a NaN must reach the loss.
_FLOAT, _INT = ir.FloatType(), ir.IntType(32)


@functools.cache
def _row_dtype(width: int) -> np.dtype:
    return np.dtype([("row", np.float32, (width,))])


def as_table(array: np.ndarray, width: int) -> np.ndarray:
    """Views contiguous floats [..., blocks * width] as a table of rows [rows, blocks]."""
    return array.reshape(-1, array.shape[-1]).view(_row_dtype(width))


class Row(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(name=f"Row({width})")


@register_model(Row)
class _RowModel(models.PrimitiveModel):
    def __init__(self, manager: Any, row: Row) -> None:
        super().__init__(manager, row, ir.VectorType(_FLOAT, row.width))


def _address(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
    """A pointer to the row at (table, index, block), the first three arguments."""
    kind = signature.args[0]
    table = context.make_array(kind)(context, builder, args[0])
    index, block = (context.cast(builder, args[i], signature.args[i], types.intp) for i in (1, 2))
    position = builder.add(builder.mul(index, builder.extract_value(table.shape, 1)), block)
    vector = ir.VectorType(_FLOAT, kind.dtype.size // 4)
    return builder.bitcast(builder.gep(table.data, [position]), vector.as_pointer())


def _splat(builder: Any, value: ir.Value, width: int) -> ir.Value:
    vector = ir.Constant(ir.VectorType(value.type, width), None)
    vector = builder.insert_element(vector, value, _INT(0))
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INT, width), None))


@intrinsic
def load(_: Any, table: Any, index: Any, block: Any) -> Any:
    """The row at a place in a table, without a bounds check."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        row = ir.VectorType(_FLOAT, signature.return_type.width)
        return builder.load(_address(context, builder, signature, args), align=4, typ=row)

    return Row(table.dtype.size // 4)(table, index, block), generate


@intrinsic
def store(_: Any, table: Any, index: Any, block: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[3], _address(context, builder, signature, args), align=4)

    return types.void(table, index, block, row), generate


@intrinsic
def prefetch(_: Any, table: Any, index: Any, block: Any) -> Any:
    """Asks for a row that is needed soon."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        start = builder.bitcast(_address(context, builder, signature, args), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [start.type, _INT, _INT, _INT])
        fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for offset in range(0, min(table.dtype.size, 256), 64):  # The CPU runs on by itself.
            builder.call(fetch, [builder.gep(start, [_INT(offset)]), _INT(0), _INT(3), _INT(1)])

    return types.void(table, index, block), generate


def _elementwise(emit: Callable[[Any, ir.Value, ir.Value], ir.Value]) -> Any:
    """An operation on two rows, or on a row and a number."""

    @intrinsic
    def apply(_: Any, first: Any, second: Any) -> Any:
        row = first if isinstance(first, Row) else second

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
            operands = [
                value
                if isinstance(kind, Row)
                else _splat(builder, context.cast(builder, value, kind, types.float32), row.width)
                for kind, value in zip(signature.args, args, strict=True)
            ]
            return emit(builder, *operands)

        return row(first, second), generate

    return apply


def _define_operator(symbols: tuple[Any, ...], instruction: str) -> None:
    apply = _elementwise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=_FLAGS))

    def choose(a, b):  # type: ignore[no-untyped-def]  # Numba wants the lambda's exact signature.
        return (lambda a, b: apply(a, b)) if isinstance(a, Row) or isinstance(b, Row) else None

    for symbol in symbols:
        overload(symbol, jit_options={"forceinline": True})(choose)


_define_operator((operator.add, operator.iadd), "fadd")
_define_operator((operator.sub, operator.isub), "fsub")
_define_operator((operator.mul, operator.imul), "fmul")
_define_operator((operator.truediv,), "fdiv")

# A NaN in the first operand passes through both.
maximum = _elementwise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), b, a))
minimum = _elementwise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), b, a))
# 1 where a > b, else 0.
greater = _elementwise(
    lambda builder, a, b: builder.uitofp(builder.fcmp_ordered(">", a, b), a.type)
)


@intrinsic
def total(_: Any, row: Any) -> Any:
    """The sum of a row's entries."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        reduce = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(_FLOAT, [_FLOAT, args[0].type]),
            f"llvm.vector.reduce.fadd.v{row.width}f32",
        )
        return builder.call(reduce, [_FLOAT(-0.0), args[0]], fastmath=_FLAGS)

    return types.float32(row), generate


@intrinsic
def size(_: Any, row: Any) -> Any:
    """The number of entries, as a float."""
    return types.float32(row), lambda *_: _FLOAT(row.width)


@intrinsic
def zeros_like(_: Any, row: Any) -> Any:
    return row(row), lambda *_: ir.Constant(ir.VectorType(_FLOAT, row.width), None)


@intrinsic
def uniform_like(_: Any, row: Any, key: Any) -> Any:
    """Numbers in [0, 1), which depend on `key` alone."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        def each(number: int) -> ir.Value:
            return _splat(builder, _INT(number), row.width)

        lanes = [lane * 0x9E3779B9 % 2**32 for lane in range(row.width)]
        bits = _splat(builder, context.cast(builder, args[1], key, types.uint32), row.width)
        bits = builder.add(bits, ir.Constant(bits.type, lanes))
        for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):  # MurmurHash3's constants
            bits = builder.mul(builder.xor(bits, builder.lshr(bits, each(shift))), each(factor))
        whole = builder.sitofp(builder.lshr(bits, each(8)), args[0].type)
        return builder.fmul(whole, _splat(builder, _FLOAT(2.0**-24), row.width))

    return row(row, key), generate
