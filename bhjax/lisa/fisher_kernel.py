"""The Fisher matrix Γ_ij = (∂_i h | ∂_j h) of one binary, by forward-mode differentiation.

Each part is differentiated only in what it depends on: the waveform in four parameters, and the
response in time, two sky directions and two angles. The chain rule then joins them. The sky
directions are east and north, in radians on the sphere, which are regular at the poles.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import pairwise
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float

from bhjax.binaries import Parameters
from bhjax.fusion import keep
from bhjax.lisa import quadrature, response, signal
from bhjax.lisa.detector import Instrument
from bhjax.lisa.orbit import frame_rates
from bhjax.stepping import on_cpu
from bhjax.waveform.intrinsic import Intrinsic
from bhjax.waveform.multipoles import ORDER
from bhjax.waveform.strain import heavier_first

# Errors rest on what is left when derivatives cancel, which takes more nodes than the signal does.
FINENESS = 1.3
# The matrix is symmetric, so rows from each of these on need no earlier columns.
_BANDS = (0, 3, 6, 11)


class Prepared(NamedTuple):
    """One binary, with the derivatives of all that does not depend on frequency."""

    source: signal.Source
    source_rates: signal.Source  # in ln(chirp mass), q, χ₊ and χ₋
    view: signal.Orientation
    frame_rates: Float[Array, "3 3 3"]  # in time (none), east and north
    pattern_rates: Float[Array, "2 4 6 1"]  # in inclination and polarization
    plan: quadrature.Plan


def push(function: Callable[..., Any], points: tuple[Any, ...], rates: tuple[Any, ...]) -> Any:
    """Return a function's value, and its derivative along each of a stack of directions."""
    return jax.vmap(lambda rate: jax.jvp(function, points, rate), out_axes=(None, 0))(rates)


def prepare(binary: Parameters, instrument: Instrument) -> Prepared:
    """Return what ``derivatives`` takes."""
    mass, intrinsic = heavier_first(*binary[:4])

    def source(step: Array) -> signal.Source:
        """The source, a small step away in the four intrinsic parameters."""
        delta, chi_1, chi_2 = intrinsic
        shift = step[1] * (1 - delta) ** 2 / 2  # of δ = (q − 1)/(q + 1)
        moved = Intrinsic(
            delta + shift,
            chi_1 + (step[2] + step[3] - chi_1 * shift) / (1 + delta),
            chi_2 + (step[2] - step[3] + chi_2 * shift) / (1 - delta),
        )
        growth = step[0] + 0.3 * delta * shift / intrinsic.eta  # of M = chirp mass / η^(3/5)
        return signal.source(mass * (1 + growth), moved, instrument)

    here, rates = push(source, (np.zeros(4),), (np.eye(4),))
    view = signal.orientation(binary)
    angles = (binary.inclination, binary.polarization)
    return Prepared(
        here,
        rates,
        view,
        jnp.concatenate([jnp.zeros((1, 3, 3)), frame_rates(view.frame)]),
        push(response.pattern, angles, tuple(np.eye(2)))[1],
        signal.plan(here, instrument, FINENESS),
    )


def derivatives(p: Prepared, at: signal.Sampling) -> tuple[response.Complex, Array]:
    """Return ∂h by parameter, channel, mode and node; and the times of the modes."""
    modes, rates = push(lambda source: signal.emit(source, at), (p.source,), (p.source_rates,))
    unit, moved = push(
        lambda frame, time: signal.receive(
            modes, p.view._replace(frame=frame, merger_time=time), at
        ),
        (p.view.frame, p.view.merger_time),
        (p.frame_rates, np.eye(3)[0]),
    )
    # The response is linear in the pattern.
    turned = jax.vmap(lambda rate: signal.receive(modes, p.view._replace(pattern=rate), at))(
        p.pattern_rates
    )
    amplitude = modes.amplitude

    def part(index: int, times_i: Array) -> Array:
        later, east, north = moved[index]
        intrinsic = rates.amplitude[:, None] * unit[index]
        intrinsic += amplitude * (rates.phase[:, None] * times_i + rates.time[:, None] * later)
        extrinsic = [
            2 * np.pi * at.frequency * times_i + later,  # merger time
            -unit[index],  # ln distance
            turned[index][0],  # inclination
            ORDER * times_i,  # phase
            east,
            north,
            turned[index][1],  # polarization
        ]
        return jnp.concatenate([intrinsic, *(amplitude * row[None] for row in extrinsic)])

    parts = response.Complex(part(0, -unit.imag), part(1, unit.real))
    return parts, modes.time


def _contract(left: Sequence[Array], right: Sequence[Array]) -> Float[Array, "11 11"]:
    """Return at least the upper triangle of Σ aᵢ bⱼ, over pairs of arrays and their later axes."""
    pairs = list(zip(left, right, strict=True))
    if not on_cpu():
        return reduce(jnp.add, (a.reshape(11, -1) @ b.reshape(11, -1).T for a, b in pairs))
    rows = []
    for first, last in pairwise(_BANDS):
        # Written out because on a CPU XLA's product is several times slower for so thin a shape.
        products = sum(
            a[first:last, None, channel, mode] * b[first:, channel, mode]
            for a, b in pairs
            for channel, mode in np.ndindex(3, 6)
        )
        rows.append(jnp.pad(keep(products) @ np.ones(left[0].shape[-1]), ((0, 0), (first, 0))))
    return jnp.concatenate(rows)


def _overlaps(p: Prepared, instrument: Instrument, panels: Array) -> Float[Array, "11 11"]:
    """Return the upper triangle of the matrix, summed over one block of nodes."""
    at = signal.sampling(quadrature.nodes(p.plan, panels, instrument.modes), p.view, instrument)
    parts, time = keep(derivatives(p, at), everywhere=True)
    weights = keep(signal.coherence(time[:, None] - time, at))
    mixed: list[Any] = keep(
        [sum(weights[:, j] * part[:, :, j, None] for j in range(6)) for part in parts]
    )
    return _contract(parts, mixed)


def _mirror(upper: Array, _: Instrument) -> Float[Array, "11 11"]:
    return jnp.where(np.tri(11, dtype=bool), upper.T, upper)


STAGES = (prepare, quadrature.integral(_overlaps, (11, 11)), _mirror)
