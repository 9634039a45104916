"""Machine words inside kernels, which LLVM turns into each processor's best instructions. No bounds are checked."""

from typing import Any

import numpy as np

from hpcsift.core.compute.kernel import intrinsic


def _load(context: Any, builder: Any, signature: Any, arguments: Any, kind: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.load(builder.bitcast(builder.gep(data, [arguments[1]]), kind.as_pointer()), align=1)


@intrinsic
def load_word(_: Any, data: Any, at: Any) -> Any:
    """The eight bytes of a byte array from `at` on, the first in the lowest place."""
    from llvmlite import ir
    from numba import types

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = _load(context, builder, signature, arguments, ir.IntType(64))
        return word if np.little_endian else builder.bswap(word)

    return types.uint64(data, types.int64), generate


@intrinsic
def bytes_between(_: Any, data: Any, at: Any, low: Any, high: Any) -> Any:
    """A bit for each of the 64 bytes from `at` on, the first in the lowest place: set where low <= byte <= high."""
    from llvmlite import ir
    from numba import types

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.IntType(8), 64)

        def everywhere(value: Any) -> Any:
            first = builder.insert_element(vector(None), builder.trunc(value, ir.IntType(8)), ir.IntType(32)(0))
            return builder.shuffle_vector(first, vector(None), ir.VectorType(ir.IntType(32), 64)(None))

        above = builder.sub(_load(context, builder, signature, arguments, vector), everywhere(arguments[2]))
        bits = builder.bitcast(
            builder.icmp_unsigned("<=", above, everywhere(builder.sub(arguments[3], arguments[2]))), ir.IntType(64)
        )
        return bits if np.little_endian else builder.bitreverse(bits)

    return types.uint64(data, types.int64, types.int64, types.int64), generate


@intrinsic
def trailing_zeros(_: Any, word: Any) -> Any:
    """The place of the lowest set bit, or 64."""
    from llvmlite import ir
    from numba import types

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.int64(types.uint64), generate


@intrinsic
def count_ones(_: Any, word: Any) -> Any:
    from numba import types

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.uint64(types.uint64), generate


@intrinsic
def prefetch(_: Any, data: Any, at: Any) -> Any:
    """Start bringing an element into the cache, without waiting for it."""
    from llvmlite import ir
    from numba import types
    from numba.core import cgutils

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        pointer = builder.bitcast(builder.gep(array.data, [arguments[1]]), ir.IntType(8).as_pointer())
        number = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, number, number, number])
        for_reading, keep, as_data = number(0), number(3), number(1)
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"),
            [pointer, for_reading, keep, as_data],
        )

    return types.void(data, types.int64), generate
