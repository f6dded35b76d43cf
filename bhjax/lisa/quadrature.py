"""Integrates over frequency, with nodes placed for each binary.

The band is cut into panels in ln f, each with a four-point Gauss rule. Panels are narrow where the
signal is strong or changes fast, and also end at every band edge and ringdown frequency, where
the integrand or its derivatives jump. Light binaries need about 100 nodes and very unequal heavy
ones ten times that, so panels come in blocks, as many as are needed. A new panel starts with zero
width, which keeps the result continuous in the parameters.
"""

from collections.abc import Callable
from operator import attrgetter
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Bool, Float

from bhjax.constants import SPEED_OF_LIGHT, YEAR
from bhjax.elementary import combination, exp, log
from bhjax.fusion import keep
from bhjax.lisa.detector import Instrument
from bhjax.lisa.noise import reduced_psd
from bhjax.stepping import Summed
from bhjax.waveform.multipoles import MODES, ORDER

_LOG_LIMITS = np.log([1e-5, 0.5])  # of LISA's band, in Hz
_LOG_HALF_ORDERS = np.log(np.arange(1, 5) / 2)
_CELLS = 40  # in which the density of panels is constant
BLOCK, _NARROW_BLOCK = 24, 8  # panels that are taken together
_MOST_PANELS = 16 * BLOCK  # at a resolution of one
_CORNERS = 12
_POINTS, _WEIGHTS = (part[:, None] for part in np.polynomial.legendre.leggauss(4))


class Plan(NamedTuple):
    """Where one binary's panels lie. A place is a count of panels up from the lowest frequency."""

    band: Float[Array, "2"]  # of mode 22, in ln f; mode m has m/2 times its frequencies
    low: Array  # ln f where the first cell starts
    step: Array  # the width of a cell
    density: Float[Array, " cells"]  # panels in each cell
    starts: Float[Array, " cells"]  # the place at which each cell starts
    corners: Float[Array, " corners"]  # places at which a panel must end, in order
    panels: Array


class Nodes(NamedTuple):
    """One block of the rule ∫ g df = Σ weight · g(frequency)."""

    frequency: Float[Array, " n"]
    weight: Float[Array, " n"]
    spacing: Float[Array, " n"]  # the local distance between nodes in ln f, smoothed
    in_band: Bool[Array, "6 n"]


def _band(mass: Array, eta: Array) -> tuple[Array, Array]:
    """Return mode 22's band in ln f: from a Newtonian year before merger, to Mf = 0.3."""
    log_mass = jnp.log(mass)
    year_before = -3 / 8 * (jnp.log(256 / 5 * YEAR * eta) - log_mass) - np.log(np.pi) - log_mass
    start = jnp.maximum(year_before, _LOG_LIMITS[0])
    return start, jnp.maximum(jnp.minimum(np.log(0.3) - log_mass, _LOG_LIMITS[1]), start)


def _panel_density(
    log_f: Array, start: Array, mass: Array, eta: Array, ringdown: Array, instrument: Instrument
) -> Array:
    """Return panels per unit of ln f: a rough signal strength times a rough rate of change.

    The numbers were found by a search for the fewest nodes that keep the errors of signal-to-noise
    ratios and Fisher matrices small on random binaries. ``benchmarks/accuracy.py`` checks them.
    """
    frequency = exp(log_f)
    x, y = mass * frequency, np.pi / SPEED_OF_LIGHT * instrument.arm_length * frequency
    noise = keep(reduced_psd(instrument, frequency)[0] * (1 + 2.4 * y * y))
    first, last = keep(jnp.log(ringdown / mass))[np.array([0, MODES.index((4, 4))])]
    strength = keep(
        -0.72 * log_f
        - log(noise)
        - 7.0 * jnp.maximum(start - log_f, 0)
        - 7.3 * jnp.maximum(log_f - first, 0)
        - 13.9 * jnp.maximum(log_f - last, 0)
    )
    strength = exp(0.18 * (strength - keep(strength.max()))) + 0.01

    # A remnant near the limit of spin rings at a high frequency, in a very narrow line.
    sharpness = (ringdown[0] / 0.08) ** 1.3 + (ringdown[0] / 0.125) ** 10
    onset, sharpness = keep((0.007 * (4 * eta) ** -0.13, sharpness))
    arms = 1.45 * y
    orbit = 0.46 * exp(-0.7 * jnp.abs(log_f - start))
    beating = 0.056 / eta / (1 + (onset / x) ** 3)
    ringing = 4.0 * sharpness / (1 + (0.95 * ringdown[0] / x) ** 6)
    return 3.63 * strength * (1 + arms + orbit + beating + ringing)


def _in_order(values: Array) -> Array:
    """Sort a few numbers by counting those before each, which needs no library call."""
    earlier = np.tri(len(values), k=-1, dtype=bool).T
    before = jnp.where(earlier, values[:, None] <= values, values[:, None] < values)
    ranks = keep(np.ones(len(values)) @ before)
    return combination(ranks == np.arange(len(values))[:, None], values)


def plan(
    mass: Array, eta: Array, ringdown: Float[Array, "6"], instrument: Instrument, fineness: float
) -> Plan:
    """Lay out the panels for a total mass in seconds, given each mode's ringdown frequency Mf."""
    start, end = _band(mass, eta)
    limits = jnp.asarray(_LOG_LIMITS)
    if instrument.noise_curve is not None:
        limits = jnp.clip(instrument.noise_curve.log_frequency[np.array([0, -1])], *_LOG_LIMITS)
    low = jnp.maximum(start + _LOG_HALF_ORDERS[0], limits[0])
    high = jnp.minimum(end + _LOG_HALF_ORDERS[-1], limits[1])
    # With no frequencies left, close the band, but keep cells of some width to divide by.
    end, high = jnp.where(high > low, end, start), jnp.where(high > low, high, low + 1)
    start, end, low, step = keep((start, end, low, (high - low) / _CELLS))

    # Derivatives follow the band's edges, but need not follow how nodes are shared out.
    middles = low + step * (np.arange(_CELLS) + 0.5)
    fixed = lax.stop_gradient((middles, start, mass, eta, ringdown, instrument))
    density = keep(
        len(instrument.resolution) * fineness * lax.stop_gradient(step) * _panel_density(*fixed)
    )
    room = most_panels(instrument) - _CORNERS - 1
    density = keep(density * keep(jnp.minimum(1, room / density.sum())))
    ends = density @ np.tri(_CELLS).T

    corners = [start + _LOG_HALF_ORDERS[1:], end + _LOG_HALF_ORDERS[:-1], jnp.log(ringdown / mass)]
    cells = keep((jnp.concatenate(corners) - low) / step)
    index = jnp.clip(cells, 0, _CELLS - 1).astype(jnp.int32)
    places = keep(ends[index] - density[index] * jnp.clip(index + 1 - cells, 0, 1))
    panels = jnp.ceil(ends[-1] + (cells < _CELLS).sum())
    return Plan(
        jnp.stack([start, end]), low, step, density, ends - density, _in_order(places), panels
    )


def nodes(plan: Plan, panels: Array, modes: Array) -> Nodes:
    """Return the nodes of some consecutive panels. Past the last panel their weights are zero."""
    # Edge j is the j-th smallest among the whole numbers and the corners.
    slot = place = panels[0] + np.arange(len(panels) + 1.0)
    for k in range(_CORNERS):
        place = jnp.minimum(place, jnp.maximum(plan.corners[k], slot - k - 1))
    place = keep(place)
    cell = keep((place[:, None] >= plan.starts[1:]) @ np.ones(_CELLS - 1))
    index = cell.astype(jnp.int32)
    share = keep(jnp.minimum((place - plan.starts[index]) / plan.density[index], 1))
    beside = jnp.clip(index + jnp.where(share < 0.5, -1, 1), 0, _CELLS - 1)
    density = plan.density[index] + jnp.abs(share - 0.5) * (
        plan.density[beside] - plan.density[index]
    )
    edges, spacing = keep(
        (plan.low + plan.step * (cell + share), plan.step / len(_POINTS) / density)
    )

    def at_nodes(values: Array) -> Array:
        return keep(values[:-1] + jnp.diff(values) * (_POINTS + 1) / 2).ravel()

    log_f = at_nodes(edges)
    frequency, scaled = exp(log_f), log_f - np.log(ORDER / 2)
    weight = keep(jnp.diff(edges) * _WEIGHTS / 2).ravel() * frequency
    in_band = (scaled > plan.band[0]) & (scaled < plan.band[1]) & modes
    return Nodes(frequency, weight, lax.stop_gradient(at_nodes(spacing)), in_band)


def most_panels(instrument: Instrument) -> int:
    """Return the number of panels that no plan exceeds."""
    return _MOST_PANELS * len(instrument.resolution)


def integral(step: Callable, shape: tuple[int, ...] = (), lanes: int = 4096) -> Summed:
    """Return the stage that adds up ``step`` over the panels of a row's ``plan``."""
    return Summed(step, attrgetter("plan.panels"), most_panels, shape, lanes, BLOCK, _NARROW_BLOCK)
