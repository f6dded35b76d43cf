"""Figures. Each result's ``plot`` method picks from these."""

from bhjax.plot.ellipses import fisher_figure
from bhjax.plot.errors import errors_figure
from bhjax.plot.event import event_figure
from bhjax.plot.experiments import merger_study_figures
from bhjax.plot.horizon import horizon_figure
from bhjax.plot.light import emissivity_figure, history_figure, luminosity_figure, mass_figure
from bhjax.plot.mergers import events_figure, rates_figure
from bhjax.plot.messengers import messengers_figure
from bhjax.plot.networks import importance_figure, scan_figure, transfer_figure
from bhjax.plot.populations import channel_corner, mixture_corner, predictive_figure
from bhjax.plot.posterior import posterior_figure
from bhjax.plot.recovery import recovery_figure
from bhjax.plot.shapes import shapes_figure
from bhjax.plot.slices import slice_figure
from bhjax.plot.style import choose

__all__ = [
    "CENSUS_FIGURES",
    "HISTORY_FIGURES",
    "POSTERIOR_FIGURES",
    "STUDY_FIGURES",
    "choose",
    "event_figure",
    "events_figure",
    "fisher_figure",
    "horizon_figure",
    "merger_study_figures",
    "messengers_figure",
    "rates_figure",
    "recovery_figure",
    "shapes_figure",
    "slice_figure",
]

POSTERIOR_FIGURES = {
    "posterior": posterior_figure,
    "population": mixture_corner,
    "predictive": predictive_figure,
}
CENSUS_FIGURES = {"errors": errors_figure, "population": channel_corner}
STUDY_FIGURES = {"scan": scan_figure, "importance": importance_figure, "transfer": transfer_figure}
HISTORY_FIGURES = {
    "history": history_figure,
    "luminosity_function": luminosity_figure,
    "mass_function": mass_figure,
    "emissivity": emissivity_figure,
}
