"""The log likelihood ln L = (n|δ) − ½(δ|δ) of one template h, with δ = h − h₀ and data h₀ + n.

The difference is taken mode by mode. Wherever L is not negligible, a mode of h stays within a few
radians of that of h₀, however many cycles both make, so their products vary as slowly as those in
a Fisher matrix. The nodes, band and fading of cross terms are therefore the injection's own.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from bhjax.batching import map_rows
from bhjax.binaries import Parameters
from bhjax.elementary import cos_sin
from bhjax.fusion import keep
from bhjax.lisa import fisher_kernel
from bhjax.lisa.coordinates import kernel_step
from bhjax.lisa.fisher_kernel import ROWS
from bhjax.lisa.injection import Block, Injection, Strain, strain_of, template
from bhjax.lisa.signal import Orientation, Sampling
from bhjax.lisa.uncertainty import PARAMETERS
from bhjax.stepping import Summed


def _shifted(
    strain: Strain, view: Orientation, origin: Orientation, at: Sampling, sense: int = 1
) -> Strain:
    """Apply a template's distance and merger time, which the injection's sampling lacks."""
    cos, sin = cos_sin(sense * 2 * np.pi * at.frequency * (view.merger_time - origin.merger_time))
    real, imag = origin.distance / view.distance * strain
    return keep(jnp.stack([real * cos - imag * sin, real * sin + imag * cos]))


def _residual(strain: Strain, data: Block) -> tuple[Array, Strain]:
    """Return one block's part of ln L, and its gradient in the strain."""
    change = keep(strain - data.strain)
    mixed = keep(sum(data.coherence[:, j] * change[:, :, j, None] for j in range(6)))
    terms = keep(change * (data.noise - mixed / 2)).ravel()
    return jnp.dot(np.ones(len(terms)), terms), data.noise - mixed


def _block(injection: Injection, index: Array) -> Block:
    return jax.tree.map(lambda leaf: jnp.asarray(leaf)[index[0]], injection.blocks)


def _value(row: tuple[Any, Array], injection: Injection, index: Array) -> Array:
    (source, view), data = row[0], _block(injection, index)
    strain = _shifted(strain_of(source, view, data.at)[0], view, injection.view, data.at)
    return _residual(strain, data)[0]


def _value_and_gradient(row: tuple[Any, Array], injection: Injection, index: Array) -> Array:
    prepared, data = row[0], _block(injection, index)
    rates = [each for pair in fisher_kernel.derivatives(prepared, data.at)[0] for each in pair]
    views = (prepared.view, injection.view)
    distance = ROWS[PARAMETERS.index("ln_distance")]
    strain = -jnp.stack([each[distance] for each in rates]).reshape(data.strain.shape)
    value, pull = _residual(_shifted(strain, *views, data.at), data)
    # Shifting one array back costs less than shifting eleven derivatives forward.
    pull = _shifted(pull, *views, data.at, sense=-1)
    pairs = zip(rates, pull.reshape(6, -1), strict=True)
    return jnp.append(reduce(jnp.add, (a.reshape(11, -1) @ b for a, b in pairs))[ROWS], value)


def _stages(prepare: Callable, step: Callable, shape: tuple[int, ...] = ()) -> tuple:
    return (
        lambda binary, injection: (prepare(binary, injection.instrument), injection.used),
        Summed(step, lambda row: row[1], lambda injection: len(injection.blocks.strain), shape),
    )


VALUE = _stages(template, _value)
_WITH_GRADIENT = _stages(fisher_kernel.prepare, _value_and_gradient, (len(PARAMETERS) + 1,))


@jax.custom_jvp
def traced(rows: Parameters, injection: Injection) -> Array:
    """Return ln L of each row, for JAX to transform. The data count as constants.

    The gradient comes from the Fisher kernel's derivatives, several times faster than reverse mode.
    """
    return map_rows(VALUE, rows, injection)


@traced.defjvp
def _traced_jvp(primals: tuple[Any, Any], tangents: tuple[Any, Any]) -> tuple[Array, Array]:
    found, step = map_rows(_WITH_GRADIENT, *primals), kernel_step(primals[0], tangents[0])
    return found[:, -1], (found[:, :-1] * step).sum(axis=1)
