"""Between the columns of a binary and the eleven parameters of the Fisher matrix."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from bhjax.batching import namespace
from bhjax.binaries import (
    Parameters,
    chirp_mass,
    component_masses,
    component_spins,
    ratio_and_spins,
)

_ROUNDING = 1e-12  # by which a spin of exactly one may come back larger


def to_fisher(binary: Parameters) -> Any:
    """Return the parameters, on a last axis."""
    xp = namespace(binary)
    intrinsic = (xp.log(chirp_mass(*binary[:2])), *ratio_and_spins(*binary[:4]))
    place = (binary.merger_time, xp.log(binary.luminosity_distance))
    return xp.stack([*intrinsic, *place, *binary[5:10]], axis=-1)


def kernel_step(binary: Parameters, change: Parameters) -> Any:
    """Return a small change of the columns in the kernel's directions, with east and north."""
    step = jax.jvp(to_fisher, (binary,), (change,))[1]
    # A step in longitude moves the source east, and twists its frame.
    latitude, along = binary.ecliptic_latitude, step[:, 8]
    return step.at[:, 8].set(jnp.cos(latitude) * along).at[:, 10].add(-jnp.sin(latitude) * along)


def from_fisher(points: Any) -> Parameters:
    """Return the columns, with the heavier body first. A q below one gives masses of zero."""
    xp = namespace(points)
    log_mass, q, plus, minus, time, log_distance, *angles = xp.moveaxis(points, -1, 0)
    ordered = q >= 1
    q = xp.where(ordered, q, 1.0)
    with np.errstate(over="ignore", invalid="ignore"):
        masses = component_masses(ordered * xp.exp(log_mass), q)
        spins = [
            xp.where(abs(abs(s) - 1) < _ROUNDING, s * (1 - _ROUNDING), s)
            for s in component_spins(q, plus, minus)
        ]
        return Parameters._make([*masses, *spins, xp.exp(log_distance), *angles, time])
