"""Convection-diffusion on the unit cube, by TFQMR (Freund 1993) with Jacobi preconditioning.

    mpiexec -n 4 python examples/tfqmr.py --timings timings.csv

It solves -laplace(u) + v . grad(u) = 1 with u = 0 on the boundary. All that it does for tuning is to use `Halo`.
"""

import argparse
from pathlib import Path

import numpy as np
from mpi4py import MPI

from hpcsift.pick import Halo

VELOCITY = (20.0, 10.0, 5.0)
INSIDE = (slice(1, -1),) * 3


class Operator:
    """Central differences on this rank's block, divided by their diagonal."""

    def __init__(self, comm, size, implementation):
        self.comm = comm
        self.block = tuple(
            slice(size * at // count, size * (at + 1) // count)
            for at, count in zip(comm.coords, comm.dims, strict=True)
        )
        self.field = np.zeros([part.stop - part.start + 2 for part in self.block])
        self.halo = Halo(comm, self.field, corners=False, implementation=implementation)
        self.spacing = 1 / (size + 1)
        self.diagonal = 6 / self.spacing**2

    def __call__(self, values):
        self.field[INSIDE] = values
        self.halo.exchange()
        result = values.copy()
        for axis, speed in enumerate(VELOCITY):
            for side, cells in ((-1, slice(None, -2)), (1, slice(2, None))):
                weight = (side * speed / (2 * self.spacing) - 1 / self.spacing**2) / self.diagonal
                result += weight * self.field[(*INSIDE[:axis], cells, *INSIDE[axis + 1 :])]
        return result

    def dot(self, a, b):
        return self.comm.allreduce(float(np.einsum("ijk,ijk", a, b)))


def tfqmr(apply, b, tolerance, most_steps):
    """The solution, the half-steps taken, and a bound on the relative residual."""
    x, direction, w, u = np.zeros_like(b), np.zeros_like(b), b.copy(), b.copy()
    v = applied = apply(u)
    rho = apply.dot(b, b)
    tau = start = np.sqrt(rho)
    theta = eta = alpha = 0.0
    for step in range(most_steps):
        if step % 2 == 0:
            alpha = rho / apply.dot(b, v)
        w -= alpha * applied
        direction = u + theta**2 * eta / alpha * direction
        theta = np.sqrt(apply.dot(w, w)) / tau
        cosine = 1 / np.sqrt(1 + theta**2)
        tau, eta = tau * theta * cosine, cosine**2 * alpha
        x += eta * direction
        if (bound := tau * np.sqrt(step + 2) / start) < tolerance:
            break
        if step % 2 == 0:
            u = u - alpha * v
            applied = apply(u)
        else:
            rho, previous = apply.dot(b, w), rho
            beta = rho / previous
            u, v = w + beta * u, beta * (applied + beta * v)
            applied = apply(u)
            v = v + applied
    return x, step + 1, bound


def report(tuner):
    if tuner.winner is None:
        print("The run was too short to choose an exchange.")
        return
    usual = {one.name: np.median(one.times.max(axis=0)) for one in tuner.timings().groups[0].candidates}
    typical, chosen, calls = np.median(list(usual.values())), usual[tuner.winner], sum(tuner.calls.values())
    tuned = sum(count * usual[name] for name, count in tuner.calls.items())
    print(f"Chose {tuner.winner}, at {1e6 * chosen:.1f} us. The median implementation takes {1e6 * typical:.1f} us.")
    print(f"Against that one, and counting the losers' calls, it saved {1e3 * (calls * typical - tuned):.2f} ms.")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--size", type=int, default=48, help="points along each axis")
    parser.add_argument("--solves", type=int, default=5, help="solve this often, as in so many time steps")
    parser.add_argument("--implementation", choices=Halo.implementations, help="force one, for a verification run")
    parser.add_argument("--timings", type=Path, help="save the exchanges' times, for hpcsift pick and its --validate")
    parser.add_argument("--solution", type=Path, help="save the solution as .npy")
    options = parser.parse_args()

    comm = MPI.COMM_WORLD.Create_cart(MPI.Compute_dims(MPI.COMM_WORLD.size, 3))
    operator = Operator(comm, options.size, options.implementation)
    b = np.full(operator.field[INSIDE].shape, 1 / operator.diagonal)
    for _ in range(options.solves):
        x, steps, bound = tfqmr(operator, b, tolerance=1e-9, most_steps=20 * options.size)
    if comm.rank == 0:
        print(f"{steps} half-steps a solve, to a relative residual under {bound:.1e}.")
        if options.implementation is None:
            report(operator.halo.tuner)
    if options.timings:
        operator.halo.tuner.save_timings(options.timings)
    if options.solution and (blocks := comm.gather((operator.block, x))):
        whole = np.empty((options.size,) * 3)
        for block, values in blocks:
            whole[block] = values
        np.save(options.solution, whole)
    operator.halo.close()


if __name__ == "__main__":
    main()
