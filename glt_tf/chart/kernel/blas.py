"""BLAS's matrix product in Numba code. Unlike `np.dot`, it takes slices and adds to its result."""

from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import get_cython_function_address, intrinsic

from glt_tf.chart.kernel.functions import compiled, inlined

# With AVX-512, OpenBLAS takes up to this many multiplications without first copying the matrices,
# which is about twice as fast. So a tall product is cut into parts, unless they get too flat.
_SMALL_PRODUCT, _FEWEST_ROWS = 100**3, 24
_SYMBOL = "glt_sgemm"  # Cached code finds it by name, wherever SciPy is loaded.
binding.add_symbol(_SYMBOL, get_cython_function_address("scipy.linalg.cython_blas", "sgemm"))
_FLOAT, _INT, _CHAR = ir.FloatType(), ir.IntType(32), ir.IntType(8)


def _product(transpose: bool, add: bool) -> Any:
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
            forms = _CHAR(ord("N")), _CHAR(ord("T" if transpose else "N"))
            sizes = size(out, 1), size(out, 0), size(a, 0 if transpose else 1)
            given = [*by_reference(*forms, *sizes, _FLOAT(1)), *matrix(b), *matrix(a)]
            given += [*by_reference(_FLOAT(add)), *matrix(out)]
            kind = ir.FunctionType(ir.VoidType(), [value.type for value in given])
            builder.call(cgutils.get_or_insert_function(builder.module, kind, _SYMBOL), given)

        return types.void(a, b, out), generate

    return multiply


_multiply = _product(transpose=False, add=False)  # out = a @ b
_add_product = _product(transpose=False, add=True)  # out += a @ b
_add_from_transpose = _product(transpose=True, add=True)  # out += a.T @ b


@inlined
def _rows_per_call(kernel: np.ndarray) -> int:
    rows = _SMALL_PRODUCT // kernel.size
    return rows if rows >= _FEWEST_ROWS else 2**30


@compiled
def project(x: np.ndarray, kernel: np.ndarray, y: np.ndarray) -> None:
    """y = x @ kernel"""
    step = _rows_per_call(kernel)
    for start in range(0, len(x), step):
        _multiply(x[start : start + step], kernel, y[start : start + step])


@compiled
def backpropagate_projection(
    x: np.ndarray, transposed: np.ndarray, d_x: np.ndarray, d_kernel: np.ndarray, d_y: np.ndarray
) -> None:
    """Adds `project`'s gradients to `d_x` and `d_kernel`. `transposed` is a copy of `kernel.T`."""
    step = _rows_per_call(transposed)
    for start in range(0, len(x), step):
        rows = slice(start, start + step)
        _add_product(d_y[rows], transposed, d_x[rows])
        _add_from_transpose(x[rows], d_y[rows], d_kernel)
