"""Has a CPU run a whole loop as a single piece of machine code.

XLA otherwise hands each stored array to a scheduler, which takes as long as computing a hundred
elements, and compiles each apart. It does this itself only for very small loops.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.experimental.xla_metadata import set_xla_metadata
from jax.extend.core import Primitive, jaxpr_as_fun
from jax.flatten_util import ravel_pytree
from jax.interpreters import ad, batching, mlir


def as_one_kernel(fast: Callable, general: Callable, *arguments: Any) -> Any:
    """Return ``fast(*arguments)``, in one piece on a CPU.

    Such code can hold no sort, scatter or product of two matrices, and derivatives bring those in.
    So they are taken of ``general``, which must give the same result.
    """
    leaves, given = jax.tree.leaves(arguments), jax.tree.structure(arguments)
    # XLA fails on an unused argument of such code, so all go in one array.
    packed, unpack = ravel_pytree(arguments)
    traced, shapes = jax.make_jaxpr(lambda x: fast(*unpack(x)), return_shape=True)(packed)
    found = _whole.bind(
        *leaves,
        fast=jaxpr_as_fun(traced),
        kinds=tuple(traced.out_avals),
        general=lambda *values: jax.tree.leaves(general(*jax.tree.unflatten(given, values))),
    )
    return jax.tree.unflatten(jax.tree.structure(shapes), found)


def _general(*values: Array, general: Callable, **_: Any) -> list[Array]:
    return general(*values)


def _marked(*values: Array, fast: Callable, **_: Any) -> list[Array]:
    found = jax.jit(fast)(ravel_pytree(values)[0])
    return set_xla_metadata(found, xla_cpu_small_call="true", inlineable="false")


def _lowered(context: mlir.LoweringRuleContext, *values: Any, **how: Any) -> Any:
    """Sharding would put communication into the kernel, unless ``shard_map`` has done the split."""
    axes: Any = context.module_context.axis_context
    if hasattr(axes, "manual_axes"):
        sharded = set(axes.manual_axes) != set(axes.mesh.axis_names)
    else:
        sharded = axes.num_devices > 1
    return mlir.lower_fun(_general if sharded else _marked)(context, *values, **how)


def _jvp(primals: Any, tangents: Any, *, general: Callable, **_: Any) -> tuple[Any, Any]:
    moving = {k: each for k, each in enumerate(tangents) if not isinstance(each, ad.Zero)}

    def of_moving(values: dict[int, Array]) -> list[Array]:
        return general(*(dict(enumerate(primals)) | values).values())

    return jax.jvp(of_moving, ({k: primals[k] for k in moving},), (moving,))


def _batched(values: Any, axes: Any, **how: Any) -> tuple[Any, Any]:
    mapped = {
        k: jnp.moveaxis(values[k], axis, 0) for k, axis in enumerate(axes) if axis is not None
    }
    found = lax.map(
        lambda own: _whole.bind(*(dict(enumerate(values)) | own).values(), **how), mapped
    )
    return found, [0] * len(found)


_whole = Primitive("one_kernel")
_whole.multiple_results = True
_whole.def_impl(_general)
_whole.def_abstract_eval(lambda *_, kinds, **__: kinds)
ad.primitive_jvps[_whole] = _jvp
batching.primitive_batchers[_whole] = _batched
mlir.register_lowering(_whole, mlir.lower_fun(_general))
mlir.register_lowering(_whole, _lowered, "cpu")
