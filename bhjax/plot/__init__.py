"""Figures. Each result's ``plot`` method picks from these."""

from typing import TYPE_CHECKING

from bhjax.lazy import on_first_use

if TYPE_CHECKING:
    from bhjax.plot.ellipses import fisher_figure as fisher_figure
    from bhjax.plot.errors import CENSUS_FIGURES as CENSUS_FIGURES
    from bhjax.plot.event import event_figure as event_figure
    from bhjax.plot.experiments import merger_study_figures as merger_study_figures
    from bhjax.plot.horizon import horizon_figure as horizon_figure
    from bhjax.plot.light import HISTORY_FIGURES as HISTORY_FIGURES
    from bhjax.plot.mergers import events_figure as events_figure
    from bhjax.plot.mergers import rates_figure as rates_figure
    from bhjax.plot.messengers import messengers_figure as messengers_figure
    from bhjax.plot.networks import STUDY_FIGURES as STUDY_FIGURES
    from bhjax.plot.posterior import POSTERIOR_FIGURES as POSTERIOR_FIGURES
    from bhjax.plot.recovery import recovery_figure as recovery_figure
    from bhjax.plot.shapes import shapes_figure as shapes_figure
    from bhjax.plot.slices import slice_figure as slice_figure
    from bhjax.plot.style import choose as choose

_HOMES = {
    "CENSUS_FIGURES": "errors",
    "HISTORY_FIGURES": "light",
    "POSTERIOR_FIGURES": "posterior",
    "STUDY_FIGURES": "networks",
    "choose": "style",
    "event_figure": "event",
    "events_figure": "mergers",
    "fisher_figure": "ellipses",
    "horizon_figure": "horizon",
    "merger_study_figures": "experiments",
    "messengers_figure": "messengers",
    "rates_figure": "mergers",
    "recovery_figure": "recovery",
    "shapes_figure": "shapes",
    "slice_figure": "slices",
}
__all__ = [*_HOMES]
__getattr__, __dir__ = on_first_use(__name__, _HOMES)
