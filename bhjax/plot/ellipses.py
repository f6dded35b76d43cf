"""The Fisher ellipses of one binary."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from bhjax.errors import InputError
from bhjax.lisa import Fisher
from bhjax.plot.style import BLUE, PARAMETER_LABELS, new_figure
from bhjax.status import describe

_SHOWN = ("ln_chirp_mass", "q", "chi_plus", "chi_minus", "ln_distance")
_CIRCLE = np.exp(1j * np.linspace(0, 2 * np.pi, 100))


def fisher_figure(fisher: Fisher, row: int = 0, parameters: Sequence[str] | None = None) -> Figure:
    """Draw the 68% and 90% ellipses of each pair of parameters, about the truth.

    At a bound on spin or mass ratio they show the covariance, and not the lopsided shape.
    """
    names = _SHOWN if parameters is None else parameters
    if len(set(names)) < 2 or not set(names) <= set(fisher.parameters):
        raise InputError(f"parameters must be two or more of {', '.join(fisher.parameters)}")
    if row not in range(-len(fisher), len(fisher)):
        raise InputError(f"row must be a whole number below {len(fisher)}, not {row!r}")
    if not (snr := fisher.snr[row]) > 0:
        raise InputError(f"that binary has no errors to draw: {describe(fisher.status[[row]])}")
    places, count = [fisher.parameters.index(name) for name in names], len(names) - 1
    covariance = fisher.covariance[row][np.ix_(places, places)]
    sigma, side = np.sqrt(np.diag(covariance)), max(1.6 * count, 3) + 1.2
    margins = {"left": 1.1 / side, "bottom": 1 / side, "top": 1 - 0.45 / side, "right": 0.97}
    figure = new_figure(side, side, wspace=0.08, hspace=0.08, **margins)
    axes = figure.subplots(count, count, sharex="col", sharey="row", squeeze=False)
    for (down, i), axis in np.ndenumerate(axes):
        if i >= (j := down + 1):
            axis.set_visible(False)
            continue
        lag = np.arccos(np.clip(covariance[i, j] / (sigma[i] * sigma[j]), -1, 1))
        x, y = sigma[i] * _CIRCLE.real, sigma[j] * (_CIRCLE * np.exp(1j * lag)).real
        for share, alpha in ((0.9, 0.25), (0.68, 0.7)):
            radius = np.sqrt(-2 * np.log(1 - share))
            axis.fill(radius * x, radius * y, color=BLUE, alpha=alpha, label=f"{share:.0%}")
        for ruler, k in ((axis.xaxis, i), (axis.yaxis, j)):
            ruler.set_ticks(np.array([-1, 0, 1]) * float(f"{1.4 * sigma[k]:.1g}"))
            ruler.set_major_formatter("{x:g}")
            ruler.set_label_text(rf"$\Delta$ {PARAMETER_LABELS[names[k]]}", fontsize=9)
        axis.tick_params(labelsize=8)
        axis.label_outer()
    corner = (0.97, margins["top"])
    figure.legend(*axes[0, 0].get_legend_handles_labels(), frameon=False, bbox_to_anchor=corner)
    figure.suptitle(f"Fisher errors at SNR {snr:,.0f}, without lensing", fontsize=11)
    return figure
