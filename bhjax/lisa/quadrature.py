"""Integrates over frequency, with nodes placed for each binary.

The band is cut into panels in ln f, each with a four-point Gauss rule. Panels are narrow where the
signal is strong or changes fast, and also end at corners: the band edges and ringdown frequencies,
where the integrand or its derivatives jump. Most binaries need about 100 nodes and very unequal
heavy ones ten times that, so panels come in blocks, as many as are needed. A new panel starts with
zero width, which keeps the result continuous in the parameters.
"""

from collections.abc import Callable
from operator import attrgetter
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Bool, Float

from bhjax.constants import YEAR
from bhjax.elementary import combination, exp
from bhjax.fusion import keep
from bhjax.lisa import panel_density
from bhjax.lisa.detector import Instrument
from bhjax.lisa.panel_density import Landmarks, Rule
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
    blur: Array  # see ``Nodes``; here for a density of one


class Nodes(NamedTuple):
    """One block of the rule ∫ g df = Σ weight · g(frequency)."""

    frequency: Float[Array, " n"]
    weight: Float[Array, " n"]
    blur: Float[Array, " n"]  # a few local node spacings in ln f, smoothed
    in_band: Bool[Array, "6 n"]


def _band(mass: Array, eta: Array) -> tuple[Array, Array]:
    """Return mode 22's band in ln f: from a Newtonian year before merger, to Mf = 0.3."""
    log_mass = jnp.log(mass)
    year_before = -3 / 8 * (jnp.log(256 / 5 * YEAR * eta) - log_mass) - np.log(np.pi) - log_mass
    start = jnp.maximum(year_before, _LOG_LIMITS[0])
    return start, jnp.maximum(jnp.minimum(np.log(0.3) - log_mass, _LOG_LIMITS[1]), start)


def _in_order(values: Array) -> Array:
    """Sort a few numbers by counting those before each, which needs no library call."""
    earlier = np.tri(len(values), k=-1, dtype=bool).T
    before = jnp.where(earlier, values[:, None] <= values, values[:, None] < values)
    ranks = keep(np.ones(len(values)) @ before)
    return combination(ranks == np.arange(len(values))[:, None], values)


def _slide(strength: Array, instrument: Instrument, rule: Rule) -> Array:
    """Return by how many bands each corner moves up, and so out, because it does not matter.

    A sliding corner keeps the result continuous. The rule knows the strength only of all modes
    together, and only for the default accuracy.
    """
    is_edge = np.arange(_CORNERS) < _CORNERS - len(MODES)
    is_slight = np.append(np.zeros(is_edge.sum()), [mode not in rule.kinks for mode in MODES])
    slide = is_edge * jnp.maximum(-rule.faint - strength, 0) + 2 * is_slight
    return jnp.where(instrument.modes.all() & (len(instrument.resolution) == 1), slide, 0.0)


def plan(
    mass: Array, eta: Array, ringdown: Float[Array, "6"], instrument: Instrument, rule: Rule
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

    edges = [start + _LOG_HALF_ORDERS[1:], end + _LOG_HALF_ORDERS[:-1]]
    corners = keep(jnp.concatenate([*edges, jnp.log(ringdown / mass)]))

    # Derivatives follow the corners, but need not follow how nodes are shared out.
    points = jnp.concatenate([low + step * (np.arange(_CELLS) + 0.5), corners])
    binary = Landmarks(mass, eta, start, ringdown, corners[-len(MODES) :])
    points, width, binary, fixed = lax.stop_gradient((points, step, binary, instrument))
    strength = panel_density.log_strength(keep(points), binary, fixed, rule)
    # Mode 22 sets that strength. Without it, every frequency gets more panels than a peak does.
    strength = jnp.where(instrument.modes[0], strength - keep(strength[:_CELLS].max()), 4.0)
    density = panel_density.density(points[:_CELLS], strength[:_CELLS], binary, fixed, rule)
    density = keep(len(instrument.resolution) * width * density)
    room = most_panels(instrument) - _CORNERS - 1
    density = keep(density * keep(jnp.minimum(1, room / density.sum())))
    ends = density @ np.tri(_CELLS).T

    cells = (corners - low) / step + _CELLS * _slide(strength[_CELLS:], instrument, rule)
    cells = keep(jnp.where(cells > 0, cells, _CELLS))
    index = jnp.clip(cells, 0, _CELLS - 1).astype(jnp.int32)
    places = keep(ends[index] - density[index] * jnp.clip(index + 1 - cells, 0, 1))
    panels = jnp.ceil(ends[-1] + (cells < _CELLS).sum())
    band, blur = jnp.stack([start, end]), width * (rule.blur / len(_POINTS))
    return Plan(band, low, step, density, ends - density, _in_order(places), panels, blur)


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
    edges, blur = keep((plan.low + plan.step * (cell + share), plan.blur / density))

    def at_nodes(values: Array) -> Array:
        return keep(values[:-1] + jnp.diff(values) * (_POINTS + 1) / 2).ravel()

    log_f = at_nodes(edges)
    frequency, scaled = exp(log_f), log_f - np.log(ORDER / 2)
    weight = keep(jnp.diff(edges) * _WEIGHTS / 2).ravel() * frequency
    in_band = (scaled > plan.band[0]) & (scaled < plan.band[1]) & modes
    return Nodes(frequency, weight, lax.stop_gradient(at_nodes(blur)), in_band)


def most_panels(instrument: Instrument) -> int:
    """Return the number of panels that no plan exceeds."""
    return _MOST_PANELS * len(instrument.resolution)


def integral(
    step: Callable, shape: tuple[int, ...] = (), lanes: int = 4096, chunks: int = 1
) -> Summed:
    """Return the stage that adds up ``step`` over the panels of a row's ``plan``."""
    count = attrgetter("plan.panels")
    return Summed(step, count, most_panels, shape, lanes, BLOCK, _NARROW_BLOCK, chunks)
