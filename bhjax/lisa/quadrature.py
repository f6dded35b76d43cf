"""Integrates over frequency, with nodes placed for each binary.

The bands are cut into panels in ln f, each with a four-point Gauss rule. Panels are narrow where
the signal is strong or changes fast, and also end at corners: the bands' edges and the ringdown
frequencies, where the integrand or its derivatives jump. Most binaries need about 100 nodes and
very unequal heavy ones ten times that, so panels come in blocks, as many as are needed. A new panel
starts with zero width, which keeps the result continuous in the parameters.
"""

from collections.abc import Callable
from operator import attrgetter
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Bool, Float

from bhjax.elementary import combination, exp, log
from bhjax.fusion import keep
from bhjax.lisa import panel_density
from bhjax.lisa.detector import Instrument
from bhjax.lisa.panel_density import Landmarks, Rule
from bhjax.lisa.window import LOG_LIMITS, Bands
from bhjax.stepping import Summed
from bhjax.waveform.multipoles import MODES, ORDER

_NO_WIDTH = 1e-12  # in ln f: what rounding leaves of an empty band
_CELLS = 40  # in which the density of panels is constant
BLOCK, _NARROW_BLOCK = 24, 8  # panels that are taken together
_MOST_PANELS = 16 * BLOCK  # at a resolution of one
_CORNERS = 12
_OF_ORDER = [1.0 * (order == ORDER) for order in range(1, 5)]  # picks the modes of each order
_POINTS, _WEIGHTS = (part[:, None] for part in np.polynomial.legendre.leggauss(4))


class Plan(NamedTuple):
    """Where one binary's panels lie. A place is a count of panels up from the lowest frequency."""

    bands: Bands
    low: Array  # the packed frequency at which the first cell starts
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
    mass: Array,
    eta: Array,
    ringdown: Float[Array, "6"],
    bands: Bands,
    instrument: Instrument,
    rule: Rule,
) -> Plan:
    """Lay out the panels for a total mass in seconds, given each mode's ringdown frequency Mf."""
    limits = jnp.asarray(LOG_LIMITS)
    if instrument.noise_curve is not None:
        limits = jnp.clip(instrument.noise_curve.log_frequency[np.array([0, -1])], *LOG_LIMITS)
    low = bands.packed(jnp.maximum(bands.start[0], limits[0]))
    high = bands.packed(jnp.minimum(bands.end[-1], limits[1]))
    # With no frequencies left there are no panels, but cells of some width to divide by.
    heard = high > low + _NO_WIDTH
    low, step = keep((low, jnp.where(heard, high - low, 1.0) / _CELLS))
    corners = keep(jnp.concatenate([bands.start[1:], bands.end[:-1], log(ringdown / mass)]))

    # Derivatives follow the corners, but need not follow how nodes are shared out.
    binary = Landmarks(mass, eta, bands, ringdown, corners[-len(MODES) :])
    first, width, binary, fixed = lax.stop_gradient((low, step, binary, instrument))
    borders = binary.bands.unpacked(first + width * np.arange(_CELLS + 1))
    middles = binary.bands.unpacked(first + width * (np.arange(_CELLS) + 0.5), ramp=width)
    points = keep(jnp.concatenate([middles, lax.stop_gradient(corners)]))
    strength = panel_density.log_strength(points, binary, fixed, rule)
    # Mode 22 sets that strength. Without it, every frequency gets more panels than a peak does.
    strength = jnp.where(instrument.modes[0], strength - keep(strength[:_CELLS].max()), 4.0)
    changes = width * panel_density.change(points[:_CELLS], binary, fixed, rule)
    changes += panel_density.orbital_change(keep(borders), binary, rule)
    density = panel_density.panels(changes, strength[:_CELLS], rule)
    density = keep(len(instrument.resolution) * density)
    room = most_panels(instrument) - _CORNERS - 1
    density = keep(density * keep(jnp.minimum(1, room / density.sum())))
    ends = density @ np.tri(_CELLS).T

    cells = (bands.packed(corners) - low) / step
    cells += _CELLS * _slide(strength[_CELLS:], instrument, rule)
    cells = keep(jnp.where(cells > 0, cells, _CELLS))
    index = jnp.clip(cells, 0, _CELLS - 1).astype(jnp.int32)
    places = keep(ends[index] - density[index] * jnp.clip(index + 1 - cells, 0, 1))
    panels = heard * jnp.ceil(ends[-1] + (cells < _CELLS).sum())
    blur = width * (rule.blur / len(_POINTS))
    bands = Bands(bands.start, jnp.where(heard, bands.end, bands.start))
    return Plan(bands, low, step, density, ends - density, _in_order(places), panels, blur)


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

    log_f = keep(plan.bands.unpacked(at_nodes(edges)))
    frequency = exp(log_f)
    weight = keep(jnp.diff(edges) * _WEIGHTS / 2).ravel() * frequency
    start, end = (sum(_OF_ORDER[k] * each[k] for k in range(4)) for each in plan.bands)
    in_band = (log_f > start) & (log_f < end) & modes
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
