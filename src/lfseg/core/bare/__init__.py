"""A shorter way through numba's compiler for kernels that allocate nothing, in half the time."""
