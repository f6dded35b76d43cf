"""Fixtures for all tests."""

import atexit
import gc
import os
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[1]
# Compiling takes most of the suite's time, so workers and commands share what they compile.
os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(ROOT / ".jax_cache"))
os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
gc.set_threshold(1_000_000)  # at the default, collecting takes a third of JAX's tracing time
atexit.register(gc.freeze)  # and Python need not search JAX's caches as it exits


@pytest.fixture(scope="session")
def shared():
    """The folder of outside data beside the checkout."""
    folder = ROOT.parent / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("needs ../shared")
    return folder


@pytest.fixture(scope="session")
def make_catalogue():
    """Make a synthetic catalogue around a mass."""
    from bhjax import population

    def make(name, log_mass, rate, rows=1500, seed=0, scatter=0.45):
        rng = np.random.default_rng(seed)
        mass = 10 ** rng.normal(log_mass, scatter, rows)
        return population.Catalogue.from_columns(
            name=name,
            mass_1_source=mass,
            mass_2_source=mass * rng.uniform(0.15, 1, rows),
            redshift=rng.gamma(5, 1.5, rows),
            chi_1=rng.uniform(-0.2, 0.998, rows),
            chi_2=rng.uniform(-0.2, 0.998, rows),
            rate=np.full(rows, rate / rows),
        )

    return make


@pytest.fixture(scope="session")
def channels(make_catalogue):
    return [make_catalogue("light", 2.9, 150.0), make_catalogue("heavy", 4.6, 40.0, seed=1)]
