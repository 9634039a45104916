"""A cubic at several places at once, as one vector operation. Numba would unroll a loop this short into scalar ones."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

STRIDE = 16


@intrinsic  # type: ignore[untyped-decorator]
def store_cubic(_: Any, out: Any, at: Any, x: Any, value: Any, slope: Any, bend: Any, twist: Any) -> Any:
    """Write value + slope x + bend x² + twist x³ for x, x + 1, ... into out[at : at + STRIDE], unchecked."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector, index = ir.VectorType(ir.DoubleType(), STRIDE), ir.IntType(32)

        def everywhere(number: Any) -> Any:
            first = builder.insert_element(vector(None), number, index(0))
            return builder.shuffle_vector(first, vector(None), ir.VectorType(index, STRIDE)(None))

        start, *coefficients, total = map(everywhere, arguments[2:])
        places = builder.fadd(start, vector([float(lane) for lane in range(STRIDE)]))
        for coefficient in reversed(coefficients):
            total = builder.fadd(builder.fmul(total, places), coefficient)
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        builder.store(total, builder.bitcast(builder.gep(data, [arguments[1]]), vector.as_pointer()), align=8)

    return types.void(out, types.int64, *[types.float64] * 5), generate
