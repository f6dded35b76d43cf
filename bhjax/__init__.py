"""A differentiable JAX toolkit for the origin of massive black holes.

Subpackages load on first use, so that ``import bhjax`` does not import JAX.
"""

from importlib import import_module
from types import ModuleType

from bhjax.errors import InputError

__version__ = "0.4.0"
__all__ = [
    "InputError",
    "bundled",
    "cosmology",
    "demonstration",
    "devices",
    "emulator",
    "formation",
    "galaxies",
    "joint",
    "lisa",
    "plot",
    "population",
    "reionization",
    "status",
    "waveform",
]


def __getattr__(name: str) -> ModuleType:
    if name in __all__:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
