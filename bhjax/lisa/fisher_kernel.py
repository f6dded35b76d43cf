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
from bhjax.lisa import interference, quadrature, response, signal
from bhjax.lisa.detector import Instrument
from bhjax.lisa.orbit import frame_rates
from bhjax.lisa.panel_density import FOR_FISHER
from bhjax.stepping import on_cpu
from bhjax.waveform.intrinsic import Intrinsic
from bhjax.waveform.multipoles import ORDER
from bhjax.waveform.strain import heavier_first

# The row of each parameter in ``derivatives``, where the inclination comes after the sky.
ROWS = np.array([0, 1, 2, 3, 4, 5, 9, 6, 7, 8, 10])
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
        signal.plan(here, instrument, FOR_FISHER),
    )


def derivatives(p: Prepared, at: signal.Sampling) -> tuple[Float[Array, "6 11 6 n"], Array]:
    """Return ∂h by component of A, E and T, row, mode and node; and the times of the modes."""
    modes, rates = push(lambda source: signal.emit(source, at), (p.source,), (p.source_rates,))

    def received(frame: Array, time: Array) -> tuple[list, response.Complex]:
        wave = signal.arrive(modes, p.view._replace(frame=frame, merger_time=time), at)
        return signal.receive(wave, p.view.pattern, at.gains)

    (links, unit), (_, moved) = push(
        received, (p.view.frame, p.view.merger_time), (p.frame_rates, np.eye(3)[0])
    )
    # The response is linear in the pattern.
    turned = jax.vmap(lambda rate: response.channels(links, rate, at.gains))(p.pattern_rates)
    unit, moved = keep((unit, moved), everywhere=True)
    times_i = response.Complex([-part for part in unit.imag], unit.real)
    is_time, is_distance, is_phase = np.eye(3)[:, :, None, None]
    winding = is_time * 2 * np.pi * at.frequency + is_phase * ORDER

    def rows(unit: Array, times_i: Array, moved: Array, turned: Array) -> list[Array]:
        amplitude, later = modes.amplitude, moved[0]
        return [
            rates.amplitude * unit + amplitude * (rates.phase * times_i + rates.time * later),
            amplitude * (winding * times_i + is_time * later - is_distance * unit),
            amplitude * moved[1:],
            amplitude * turned,
        ]

    parts = map(rows, *map(jax.tree.leaves, (unit, times_i, moved, turned)))
    stacked = keep(jnp.concatenate([row for part in parts for row in part]), everywhere=True)
    return stacked.reshape(6, 11, 6, -1), modes.time


def _contract(sums: Sequence[Array], shares: Sequence[Array]) -> Float[Array, "11 11"]:
    """Return at least the upper triangle of Σ share · sᵢ sⱼ, over sums, components and nodes."""
    pairs = list(zip(shares, sums, strict=True))
    if not on_cpu():
        return reduce(jnp.add, (jnp.einsum("cin,cjn->ij", share * s, s) for share, s in pairs))
    rows = []
    for first, last in pairwise(_BANDS):
        # Written out because on a CPU XLA's product is several times slower for so thin a shape.
        products = sum(
            share * sum(s[c, first:last, None] * s[c, first:] for c in range(6))
            for share, s in pairs
        )
        rows.append(jnp.pad(keep(products) @ np.ones(len(shares[0])), ((0, 0), (first, 0))))
    return jnp.concatenate(rows)


def _overlaps(p: Prepared, instrument: Instrument, panels: Array) -> Float[Array, "11 11"]:
    """Return the upper triangle of the matrix, summed over one block of nodes."""
    at = signal.sampling(quadrature.nodes(p.plan, panels, instrument.modes), p.view, instrument)
    parts, time = derivatives(p, at)
    weights = interference.coherence(time, at.reach)
    sums = interference.sums(lambda mode: parts[:, :, mode], weights)
    return _contract(sums, interference.shares(weights))


def _mirror(upper: Array, _: Instrument) -> Float[Array, "11 11"]:
    return jnp.where(np.tri(11, dtype=bool), upper.T, upper)[np.ix_(ROWS, ROWS)]


STAGES = (prepare, quadrature.integral(_overlaps, (11, 11)), _mirror)
