"""Contours of the signal-to-noise ratio in mass and redshift, with catalogues over them."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from bhjax.errors import InputError
from bhjax.lisa import SnrGrid
from bhjax.plot.style import COLOURS, GREY, MARKERS, new_figure, verbatim
from bhjax.population import Channel
from bhjax.randomness import stream

_LEVELS = np.outer(10.0 ** np.arange(6), [1, 3]).ravel()
_TICKS = np.array([0.2, 0.5, 1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 100, 300, 1000])
_POINTS = 500  # of each catalogue


def _contours(axis: Any, grid: SnrGrid) -> None:
    mass, threshold = grid.total_mass_source, grid.settings["threshold"]
    logarithm = np.log10(np.maximum(grid.snr.T, 1e-6))
    levels = np.log10([level for level in _LEVELS if 1.5 * threshold < level < grid.snr.max()])
    if len(levels):
        lines = axis.contour(mass, grid.redshift, logarithm, levels, colors=GREY, linewidths=0.8)
        for label in axis.clabel(lines, fmt=lambda level: f"{10**level:,.0f}", fontsize=9):
            label.set(color="black", zorder=4, bbox={"fc": "white", "ec": "none", "pad": 0.5})
    if grid.snr.max() > threshold:
        # A contour, and not the horizons, which jump where the ratio rises again with redshift.
        edge = np.log10(threshold)
        axis.contourf(mass, grid.redshift, logarithm, [edge, np.inf], colors="0.94", zorder=0)
        axis.contour(mass, grid.redshift, logarithm, [edge], colors="k", linestyles="solid")
    axis.plot([], [], color="black", label=f"horizon: SNR {threshold:g}")
    axis.plot([], [], color=GREY, linewidth=0.8, label="higher SNR, as labelled")


def horizon_figure(grid: SnrGrid, catalogues: Sequence[Channel] = (), *, seed: int = 0) -> Figure:
    """Draw the contours, and 500 mergers of each catalogue, chosen in proportion to their rates."""
    if not isinstance(catalogues, Sequence) or not all(hasattr(c, "draw") for c in catalogues):
        raise InputError(f"catalogues must be a list of catalogues or channels, not {catalogues!r}")
    legend = 0.22 * (len(catalogues) + 2)
    height = 5.6 + legend
    bottom, top = (0.75 + legend) / height, 1 - 0.45 / height
    figure = new_figure(8.5, height, left=0.08, right=0.97, bottom=bottom, top=top)
    axis = figure.subplots()
    masses, redshifts = grid.total_mass_source[[0, -1]], grid.redshift[[0, -1]]
    axis.set_xscale("log")
    axis.set_yscale("function", functions=(np.log1p, np.expm1))
    axis.set_yticks(_TICKS)
    axis.yaxis.set_major_formatter("{x:g}")
    axis.set(xlim=masses, ylim=redshifts, ylabel="redshift")
    axis.set_xlabel(r"total source-frame mass [$M_\odot$]")
    _contours(axis, grid)

    for k, (each, colour, marker) in enumerate(zip(catalogues, cycle(COLOURS), cycle(MARKERS))):
        mergers = each.draw(_POINTS, stream(seed, "horizon figure", k))
        mass, redshift = mergers.mass_1_source + mergers.mass_2_source, mergers.redshift
        outside = (np.clip(mass, *masses) != mass) | (np.clip(redshift, *redshifts) != redshift)
        label = f"{each.name}: {each.rate:.3g} mergers a year"
        label += f", {outside.mean():.1%} off the plot" if outside.any() else ""
        axis.scatter(mass, redshift, 9, colour, marker=marker, alpha=0.6, lw=0, label=label)
    verbatim(figure.legend(loc="lower center", frameon=False, fontsize=9, markerscale=2))
    shape = r"$m_1/m_2$ = {q:g}, $\chi_1$ = {chi_1:g}, $\chi_2$ = {chi_2:g}".format(**grid.settings)
    axis.set_title(f"SNR in LISA, root mean square over angles, for {shape}", fontsize=11)
    return figure
