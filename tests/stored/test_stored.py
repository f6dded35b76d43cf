"""Files of every released format, all synthetic, must open whole. Never regenerate them."""

import re
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

import bhjax
from bhjax import emulator, galaxies, lisa, population
from bhjax.cosmology import PLANCK15

FIRST = Path(__file__).parent / "1"
SECOND = Path(__file__).parent / "2"


def test_events():
    events = population.read_events(FIRST / "events.h5")
    assert events.survey == population.Survey(
        lisa.Detector(confusion=False, last_year=True), years=2
    )
    assert events.truth.settings["seed"] == 1
    with h5py.File(FIRST / "events.h5") as file:
        np.testing.assert_array_equal(events.snr, file["snr"])
        np.testing.assert_array_equal(events.measured.centre, file["centre"])
        np.testing.assert_array_equal(events.measured.covariance, file["covariance"])
        np.testing.assert_array_equal(events.truth.mergers.redshift, file["truth/redshift"])


def test_events_of_format_2_keep_their_window_and_true_parameters():
    events = population.read_events(SECOND / "events.h5")
    assert events.survey == population.Survey(lisa.Detector(before_merger=3600), 2, noise="none")
    snr = lisa.snr(events.truth.binaries, events.survey.detector)
    np.testing.assert_allclose(snr, events.snr, rtol=1e-3)
    with h5py.File(SECOND / "events.h5") as file:
        for name, values in events.truth.columns().items():
            np.testing.assert_array_equal(values, file["truth"][name])


def test_a_table_of_binaries():
    binaries = lisa.read_binaries(FIRST / "snr.h5")
    with h5py.File(FIRST / "snr.h5") as file:
        np.testing.assert_allclose(
            lisa.snr(binaries, lisa.Detector(last_year=True)), file["snr"], rtol=1e-3
        )
        assert set(file) <= set(binaries.table().columns)


def test_a_model_predicts_what_it_did():
    model, rows = emulator.load(FIRST / "model.h5"), galaxies.read_table(FIRST / "populated.h5")
    assert model.efficiency == 0.2 and model.features == ("stellar_mass", "sfr", "metallicity")
    for name, values in model.predict(rows.columns, seed=1).items():
        np.testing.assert_allclose(values, rows[name], rtol=1e-4, err_msg=name)


def test_real_events_keep_their_samples_and_noise_curve():
    events = population.read_events(FIRST / "real_events.h5")
    assert events.names == ("first", "second") and events.survey.years == 3
    assert np.bincount(events.samples.owner).tolist() == [40, 40]
    curve = events.survey.detector.noise_curve
    np.testing.assert_allclose(np.exp(curve.log_frequency), [1e-4, 1e-3, 1e-2])
    with h5py.File(FIRST / "real_events.h5") as file:
        np.testing.assert_array_equal(events.samples.points, file["samples/points"])


def test_a_catalogue_in_both_formats():
    stored, text = (population.read_catalogue(FIRST / f"catalogue.{end}") for end in ("h5", "csv"))
    assert stored.cosmology == PLANCK15 and stored.rate_error == pytest.approx(0.25)
    rows = pd.read_csv(FIRST / "catalogue.csv")
    for each in (stored, text):
        np.testing.assert_allclose(each.rates, rows["rate"], rtol=1e-12)
        np.testing.assert_allclose(each.mergers, rows[list(each.mergers._fields)].T, rtol=1e-12)


def test_a_table_of_features():
    table = galaxies.read_table(FIRST / "features.h5")
    assert set(galaxies.FEATURES) <= set(table.columns) and table.settings["mesh"] == 16
    with h5py.File(FIRST / "features.h5") as file:
        for name in galaxies.FEATURES:
            np.testing.assert_array_equal(table[name], file[name])


def test_every_kind_that_we_write_is_stored():
    source = "".join(each.read_text("utf-8") for each in Path(bhjax.__file__).parent.rglob("*.py"))
    stored = set()
    for path in FIRST.glob("*.h5"):
        with h5py.File(path) as file:
            stored.add(file.attrs["kind"])
    assert set(re.findall(r'(?:write|new)_hdf5\(\w+, "(\w+)"', source)) == stored
