"""A cubic at several places at once, as one vector operation. Numba would unroll a loop this short into scalar ones."""

from typing import Any

from hpcsift.core.compute.kernel import intrinsic

# Places at a time. The pieces of the fastest modes' splines are shorter, so most need only one store.
STRIDE = 16


@intrinsic
def store_cubic(_: Any, out: Any, index: Any, x: Any, constant: Any, linear: Any, quadratic: Any, cubic: Any) -> Any:
    """Write the polynomial's values at x, x + 1, ... into out[index : index + STRIDE], with no check of bounds."""
    from llvmlite import ir
    from numba import types

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, offset, first_place, *coefficients = arguments
        vector = ir.VectorType(ir.DoubleType(), STRIDE)
        int32 = ir.IntType(32)

        def broadcast(number: Any) -> Any:
            in_first_lane = builder.insert_element(vector(None), number, int32(0))
            all_from_first_lane = ir.VectorType(int32, STRIDE)(None)
            return builder.shuffle_vector(in_first_lane, vector(None), all_from_first_lane)

        lanes = vector([float(lane) for lane in range(STRIDE)])
        places = builder.fadd(broadcast(first_place), lanes)
        # Horner's rule.
        values = broadcast(coefficients[-1])
        for coefficient in reversed(coefficients[:-1]):
            values = builder.fadd(builder.fmul(values, places), broadcast(coefficient))

        data = context.make_array(signature.args[0])(context, builder, array).data
        address = builder.bitcast(builder.gep(data, [offset]), vector.as_pointer())
        builder.store(values, address, align=8)

    real = types.float64
    return types.void(out, types.int64, real, real, real, real, real), generate
