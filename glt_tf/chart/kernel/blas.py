"""BLAS's matrix product in Numba code. Unlike `np.dot`, it takes slices and adds to its result."""

from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import get_cython_function_address, intrinsic

_SYMBOL = "glt_sgemm"  # Cached code finds it by name, wherever SciPy is loaded.
binding.add_symbol(_SYMBOL, get_cython_function_address("scipy.linalg.cython_blas", "sgemm"))
_FLOAT, _INT, _CHAR = ir.FloatType(), ir.IntType(32), ir.IntType(8)


def _product(transpose_a: bool, transpose_b: bool, add: bool) -> Any:
    """A function of (a, b, out): float32 matrices, each of whose rows is contiguous."""

    @intrinsic
    def multiply(_: Any, a: Any, b: Any, out: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
            def size(array: Any, axis: int) -> ir.Value:
                return builder.trunc(builder.extract_value(array.shape, axis), _INT)

            def by_reference(*values: ir.Value) -> list[ir.Value]:
                return [cgutils.alloca_once_value(builder, value) for value in values]

            def matrix(array: Any) -> list[ir.Value]:
                step = builder.trunc(builder.extract_value(array.strides, 0), _INT)
                return [array.data, *by_reference(builder.sdiv(step, _INT(4)))]

            a, b, out = (
                context.make_array(kind)(context, builder, value)
                for kind, value in zip(signature.args, args, strict=True)
            )
            # BLAS stores by columns, so it is asked for the transposed product.
            forms = (_CHAR(ord("T" if flag else "N")) for flag in (transpose_b, transpose_a))
            sizes = size(out, 1), size(out, 0), size(a, 0 if transpose_a else 1)
            given = [*by_reference(*forms, *sizes, _FLOAT(1)), *matrix(b), *matrix(a)]
            given += [*by_reference(_FLOAT(add)), *matrix(out)]
            kind = ir.FunctionType(ir.VoidType(), [value.type for value in given])
            builder.call(cgutils.get_or_insert_function(builder.module, kind, _SYMBOL), given)

        return types.void(a, b, out), generate

    return multiply


multiply = _product(False, False, add=False)  # out = a @ b
add_by_transpose = _product(False, True, add=True)  # out += a @ b.T
add_from_transpose = _product(True, False, add=True)  # out += a.T @ b
