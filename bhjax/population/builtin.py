"""The channels that are used when none are given."""

from dataclasses import replace
from itertools import product

from bhjax import bundled
from bhjax.cosmology import Cosmology
from bhjax.population.catalogue import Catalogue, read_catalogue
from bhjax.population.channels import Channel
from bhjax.population.events import Events
from bhjax.population.parametric import HEAVY_SEEDS, LIGHT_SEEDS


def _name(channel: str, variant: str) -> str:
    return "{} seeds, {} (bundled, synthetic)".format(*bundled.check_names(channel, variant))


_GROWN = {_name(*each): each for each in product(bundled.CHANNELS, bundled.VARIANTS)}


def bundled_variant(channel: Channel) -> tuple[str, str] | None:
    """Return the seeds and the variant of a bundled channel, and None for any other."""
    return _GROWN.get(channel.name)


def _read(channel: str, variant: str) -> Catalogue:
    return read_catalogue(bundled.mergers(channel, variant), name=_name(channel, variant))


def bundled_channels(
    variant: str = "fiducial", cosmology: Cosmology | None = None
) -> list[Catalogue]:
    """Return the light and the heavy seeds of the formation model: ``fiducial`` or ``sn-delays``.

    Another ``cosmology`` changes their distances, and not their rates.
    """
    channels = [_read(channel, variant) for channel in bundled.CHANNELS]
    return [replace(each, cosmology=cosmology or each.cosmology) for each in channels]


def channels_for(events: Events, cosmology: Cosmology | None = None) -> list[Channel]:
    """Return the built-in channels that made mock events, and otherwise the fiducial pair."""
    names = events.truth.settings["channels"] if events.truth else []
    presets = {each.name: each for each in (LIGHT_SEEDS, HEAVY_SEEDS)}
    cosmology = cosmology or events.cosmology
    if len(names) < 2 or not set(names) <= _GROWN.keys() | presets.keys():
        return list(bundled_channels(cosmology=cosmology))
    found = [presets[name] if name in presets else _read(*_GROWN[name]) for name in names]
    return [replace(each, cosmology=cosmology or each.cosmology) for each in found]
