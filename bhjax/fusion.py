"""Marks the intermediate arrays that XLA should store.

On a CPU, XLA fuses a cheap expression into everything that uses it, and so evaluates a long chain
of cheap steps many times over. Storing the result of each stage makes a Fisher matrix tens of times
faster there. A GPU kernel can have many outputs, and is slowed by each array that it must store.
"""

from functools import partial
from typing import TypeVar

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.experimental.xla_metadata import set_xla_metadata
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from bhjax import precision  # noqa: F401

T = TypeVar("T")


def keep(values: T, *, everywhere: bool = False) -> T:
    """Return a pytree of real arrays unchanged, each computed once; so too their derivatives.

    Only a CPU is held to that, unless ``everywhere`` is true.
    """
    return jax.tree.map(partial(_keep.bind, everywhere=everywhere), values)


@jax.custom_jvp
def keep_value(values: T) -> T:
    """Do as ``keep``, but leave derivatives to be fused into what uses them."""
    return keep(values)


keep_value.defjvp(lambda primals, tangents: (keep_value(*primals), *tangents))


def unstored(values: T) -> T:
    """Stand in for ``keep`` where all that follows has one output, and so is fused whole."""
    return values


def _opaque_call(x: Array) -> Array:
    """Return x through a function that XLA may not inline, and so cannot fuse across."""
    with set_xla_metadata(inlineable="false"):
        return jax.jit(lax.optimization_barrier)(x)


def _on_cpu(x: Array, **_: bool) -> Array:
    # Before 0.11.1 the CPU compiler discards barriers before it fuses.
    return _opaque_call(x) if jax.__version_info__ < (0, 11, 1) else lax.optimization_barrier(x)


def _on_accelerator(x: Array, everywhere: bool) -> Array:
    return lax.optimization_barrier(x) if everywhere else x


_keep = Primitive("keep")
_keep.def_impl(lambda x, **_: jnp.asarray(x))
_keep.def_abstract_eval(lambda x, **_: x)
ad.deflinear2(_keep, lambda cotangent, _, **how: [keep(ad.instantiate_zeros(cotangent), **how)])
batching.defvectorized(_keep)
mlir.register_lowering(_keep, mlir.lower_fun(_on_accelerator, multiple_results=False))
mlir.register_lowering(_keep, mlir.lower_fun(_on_cpu, multiple_results=False), "cpu")
