"""The Fisher matrix Γ_ij = (∂_i h | ∂_j h) of one binary, by forward-mode differentiation.

Each part is differentiated only in what it depends on: the waveform in four parameters, and the
response in two sky directions and two angles, from which its change in time follows. The chain rule
then joins them. The sky directions are east and north, in radians, which are regular at the poles.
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
from bhjax.lisa.orbit import drift, frame_rates
from bhjax.lisa.panel_density import FOR_FISHER
from bhjax.stepping import on_cpu
from bhjax.waveform.intrinsic import Intrinsic
from bhjax.waveform.multipoles import ORDER
from bhjax.waveform.strain import heavier_first

# The row of each parameter in ``derivatives``, where the inclination comes after the sky.
ROWS = np.array([0, 1, 2, 3, 4, 5, 9, 6, 7, 8, 10])
# The matrix is symmetric, so rows from each of these on need no earlier columns.
_BANDS = (0, 2, 4, 6, 8, 11)


class Prepared(NamedTuple):
    """One binary, with the derivatives of all that does not depend on frequency."""

    source: signal.Source
    source_rates: signal.Source  # in ln(chirp mass), q, χ₊ and χ₋
    view: signal.Orientation
    frame_rates: Float[Array, "2 3 3"]  # east and north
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
        frame_rates(view.frame),
        push(response.pattern, angles, tuple(np.eye(2)))[1],
        signal.plan(here, binary.merger_time, instrument, FOR_FISHER),
    )


def derivatives(p: Prepared, at: signal.Sampling) -> tuple[list[Float[Array, "2 11 6 n"]], Array]:
    """Return ∂h by component, row, mode and node; and the times of the modes.

    The six components, the real and then the imaginary parts of A, E and T, come in three pairs:
    XLA fuses what makes the pieces of a concatenation only if they are at most eight.
    """
    modes, rates = push(lambda source: signal.emit(source, at), (p.source,), (p.source_rates,))

    def received(frame: Array) -> tuple[list, response.Complex]:
        wave = signal.arrive(modes, p.view._replace(frame=frame), at)
        return signal.receive(wave, p.view.pattern, at.gains)

    (links, unit), (_, moved) = push(received, (p.view.frame,), (p.frame_rates,))
    # The response is linear in the pattern.
    turned = jax.vmap(lambda rate: response.channels(links, rate, at.gains))(p.pattern_rates)
    unit, moved, turned = keep((unit, moved, turned), everywhere=True)
    times_i = response.Complex([-part for part in unit.imag], unit.real)
    east, north, twist, further = keep(drift(p.view.frame, modes.time + p.view.merger_time))
    is_time, is_distance, is_phase = np.eye(3)[:, :, None, None]
    winding = is_time * 2 * np.pi * at.frequency + is_phase * ORDER

    def rows(unit: Array, times_i: Array, moved: Array, turned: Array) -> list[Array]:
        amplitude, doppler = modes.amplitude, further * at.gains.wavenumber
        later = keep(east * moved[0] + north * moved[1] + twist * turned[1] + doppler * times_i)
        return [
            rates.amplitude * unit + amplitude * (rates.phase * times_i + rates.time * later),
            amplitude * (winding * times_i + is_time * later - is_distance * unit),
            amplitude * moved,
            amplitude * turned,
        ]

    parts = list(map(rows, *map(jax.tree.leaves, (unit, times_i, moved, turned))))
    pairs = keep([jnp.concatenate(parts[k] + parts[k + 1]) for k in (0, 2, 4)], everywhere=True)
    return [pair.reshape(2, 11, 6, -1) for pair in pairs], modes.time


def _contract(sums: Sequence[list[Array]], shares: Sequence[Array]) -> Float[Array, "11 11"]:
    """Return at least the upper triangle of Σ share · sᵢ sⱼ, over sums, components and nodes."""
    pairs = list(zip(shares, sums, strict=True))
    if not on_cpu():
        joined = ((share, jnp.concatenate(each)) for share, each in pairs)
        return reduce(jnp.add, (jnp.einsum("cin,cjn->ij", share * s, s) for share, s in joined))
    rows = []
    for first, last in pairwise(_BANDS):
        # Written out because on a CPU XLA's product is several times slower for so thin a shape.
        products = sum(
            share * sum(s[c, first:last, None] * s[c, first:] for s in each for c in range(2))
            for share, each in pairs
        )
        rows.append(jnp.pad(keep(products) @ np.ones(len(shares[0])), ((0, 0), (first, 0))))
    return jnp.concatenate(rows)


def _overlaps(p: Prepared, instrument: Instrument, panels: Array) -> Float[Array, "11 11"]:
    """Return the upper triangle of the matrix, summed over one block of nodes."""
    at = signal.sampling(quadrature.nodes(p.plan, panels, instrument.modes), p.view, instrument)
    parts, time = derivatives(p, at)
    weights = interference.coherence(time, at.reach)
    sums = interference.sums(lambda mode: [pair[:, :, mode] for pair in parts], weights)
    return _contract(sums, interference.shares(weights))


def _mirror(upper: Array, _: Instrument) -> Float[Array, "11 11"]:
    return jnp.where(np.tri(11, dtype=bool), upper.T, upper)[np.ix_(ROWS, ROWS)]


STAGES = (prepare, quadrature.integral(_overlaps, (11, 11)), _mirror)
