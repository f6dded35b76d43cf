"""Every way to save a table gives every reader the clean table's result. All data are synthetic."""

import gzip

import h5py
import numpy as np
import pandas as pd
import pytest
from astropy import units as u
from astropy.table import QTable
from astropy.table import Table as AstropyTable

from bhjax import galaxies, lisa, population, tables
from bhjax.joint import counts, pairs

MASSES = {"mass_1_source": [1500000.5, 2e5, 3e4, 8e6], "mass_2_source": [3e5, 1.25e5, 9e4, 2e6]}
BINARIES = MASSES | {"redshift": [3, 0.125, 7.5, 2], "chi_1": [0.25, -0.5, 0, 0.9], "chi_2": 0.125}
HOSTS = {"id": [11, 12, 13, 14], "stellar_mass": [1e8, 2.5e9, 3e7, 4e10], "sfr": [0.5, 0, 2, 31.5]}
PRIOR = "detector-masses,euclidean,aligned-spins"
# Our unit of a column, and another that it may come in.
UNITS = dict.fromkeys(MASSES, ("solMass", "kg")) | {
    "phase": ("rad", "deg"),
    "rate": ("1 / yr", "1 / Gyr"),
    "stellar_mass": ("solMass", "1e10 solMass"),
    "sfr": ("solMass / yr", "g / s"),
    "frequency": ("Hz", "mHz"),
    "psd_a": ("1 / Hz", "s"),
    "weight": ("1 / Mpc3", "1 / Gpc3"),
    "volume": ("Mpc3", "Gpc3"),
    **dict.fromkeys(["magnitude_low", "magnitude_high"], ("mag", "mag")),
}


def catalogue(given, columns):
    found = population.read_catalogue(given, columns=columns)
    return [*found.mergers, found.rates]


def hosts(given, columns):
    table = galaxies.read_table(given, columns=columns)
    assert table["id"].tolist() == HOSTS["id"]
    return [table.numbers(name) for name in HOSTS]


def samples(given, columns):
    found = population.from_samples(given, prior=PRIOR, columns=columns).samples
    return [*found.points.T, found.log_weights]


def merging(given, columns):
    found = pairs.read_pairs(pairs.pair_table(given, columns), galaxies.read_table(HOSTS), None)
    return [*found.members, found.redshift, found.density]


READERS = {
    "binaries": (
        BINARIES | {"phase": [0.5, 1, 2, 3]},
        lambda given, columns: lisa.read_binaries(given, columns=columns).parameters,
    ),
    "catalogue": (BINARIES | {"rate": [0.5, 2, 1e-3, 4]}, catalogue),
    "galaxies": (HOSTS, hosts),
    "samples": (
        {
            name: np.abs(values) * np.random.default_rng(k).uniform(0.9, 1, 40)
            for k, (name, (values, *_)) in enumerate(pd.DataFrame(BINARIES).items())
        },
        samples,
    ),
    "noise": (
        {"frequency": [1e-4, 1e-3, 5e-3, 1e-2], "psd_a": [2e-42, 1e-42, 3e-41, 5e-40]},
        lambda given, columns: lisa.read_noise_curve(given, columns=columns).log_psd,
    ),
    "pairs": (
        {"id1": [11, 12], "id2": [13, 11], "redshift": [0.5, 6], "weight": [1e-3, 2.5e-4]},
        merging,
    ),
    "counts": (
        {"redshift": 6, "magnitude_low": [-20.5, -19], "magnitude_high": [-19, -18], "volume": 1e6},
        lambda given, columns: counts.read_bins(
            tables.read_table(given, counts.UNITS, columns), None
        )[1:],
    ),
}


def in_other_units(frame):
    return QTable(
        {
            name: (values.to_numpy() * u.Unit(UNITS[name][0])).to(UNITS[name][1])
            if name in UNITS
            else values.to_numpy()
            for name, values in frame.items()
        }
    )


def labelled(frame, label):
    """Return the columns in other units, with those in their names."""
    table = AstropyTable(in_other_units(frame))
    return pd.DataFrame(
        {label.format(k, v.unit) if v.unit else k: np.asarray(v) for k, v in table.columns.items()}
    )


def csv(frame, **options):
    return frame.to_csv(index=False, lineterminator="\n", **options)


def row_of_units(frame, start, cell):
    units = [cell.format(UNITS[name][1] if name in UNITS else "-") for name in frame]
    rows = csv(labelled(frame, "{}"), header=False)
    return f"{','.join(frame)}\n{start}{','.join(units)}\n{rows}"


def fortran(frame):
    head, rows = csv(frame, sep=" ", float_format="%.16E").split("\n", 1)
    return f"{head}\n{rows.replace('E', 'D')}"


TEXT = {
    "commas": csv,
    "tabs": lambda f: csv(f, sep="\t"),
    "semicolons": lambda f: csv(f, sep=";"),
    "decimal commas": lambda f: csv(f, sep=";", decimal=",", float_format="%.16e"),
    "aligned": lambda f: f.to_string(index=False, float_format="{:.17g}".format),
    "byte-order mark": lambda f: "\ufeff" + csv(f),
    "CRLF": lambda f: csv(f).replace("\n", "\r\n"),
    "upper case": lambda f: csv(f.rename(columns=str.upper)),
    "padded header": lambda f: csv(f.rename(columns=lambda name: f"  {name.title()} ")),
    "title": lambda f: f"Run 7, at redshift 6 (synthetic)\n\n# {f.columns[1]} as usual\n{csv(f)}",
    "comments": lambda f: csv(f).replace("\n", "\n# masses in kg\n"),
    "blank rows": lambda f: "\n" + csv(f).replace("\n", "\n\n" + "," * (f.shape[1] - 1) + "\n"),
    "text columns": lambda f: csv(f.assign(note='a, "b"; c', run="L100 N256")),
    "text columns and spaces": lambda f: csv(f.assign(run="L100 N256"), sep=" "),
    "index": lambda f: f.to_csv(),
    "fortran": fortran,
    "units in brackets": lambda f: csv(labelled(f, "{} [{}]")),
    "units in parentheses": lambda f: csv(labelled(f, "{}({})"), sep="\t"),
    "row of units": lambda f: row_of_units(f, "", "{}"),
    "commented row of units": lambda f: row_of_units(f, "# ", "[{}]"),
}


def savetxt(frame, path):
    formats = ["%d" if kind.kind == "i" else "%.18e" for kind in frame.dtypes]
    np.savetxt(path, frame.to_numpy(object), formats, header=" ".join(frame))


def datasets(frame, path):
    with h5py.File(path, "w") as file:
        for name, column in AstropyTable(in_other_units(frame)).columns.items():
            file[f"run/{name.upper()}"] = np.asarray(column)
            file[f"run/{name.upper()}"].attrs["Units"] = np.bytes_(str(column.unit or ""))


def records(frame, path):
    with h5py.File(path, "w") as file:
        file["rows"] = labelled(frame, "{}").to_records(index=False)
        file["rows"].attrs["units"] = [UNITS.get(name, ("", ""))[1] for name in frame]


FILES = {
    "savetxt.txt": savetxt,
    "savetxt_units.txt": lambda f, path: savetxt(labelled(f, "{} [{}]"), path),
    "t.csv.gz": lambda f, path: path.write_bytes(gzip.compress(csv(f).encode())),
    "plain.ecsv": lambda f, path: AstropyTable.from_pandas(f).write(path),
    "units.ecsv": lambda f, path: in_other_units(f).write(path),
    "commas.ecsv": lambda f, path: in_other_units(f).write(path, delimiter=","),
    "plain.hdf5": lambda f, path: AstropyTable.from_pandas(f).write(path, path="t"),
    "astropy.h5": lambda f, path: in_other_units(f).write(path, path="a/t", serialize_meta=True),
    "datasets.h5": datasets,
    "records.h5": records,
}
OBJECTS = {
    "DataFrame": lambda f: f.set_axis(range(5, 5 + len(f))),
    "nullable DataFrame": lambda f: f.convert_dtypes(),
    "dict": lambda f: f.to_dict("list"),
    "record array": lambda f: f.to_records(),
    "QTable": in_other_units,
    "astropy table": lambda f: AstropyTable(in_other_units(f)),
    "dict of quantities": lambda f: dict(in_other_units(f).columns),
    "units in names": lambda f: labelled(f, "{} [{}]"),
}


def saved(form, frame, folder):
    if form in OBJECTS:
        return OBJECTS[form](frame)
    if form in FILES:
        FILES[form](frame, folder / form)
        return folder / form
    (folder / "t.csv").write_bytes(TEXT[form](frame).encode())
    return folder / "t.csv"


@pytest.mark.parametrize("form", [*TEXT, *FILES, *OBJECTS])
def test_every_form_gives_the_clean_result(tmp_path, form):
    for kind, (columns, read) in READERS.items():
        frame, folder = pd.DataFrame(columns), tmp_path / kind
        folder.mkdir()
        clean = read(tables.Table({k: v.to_numpy() for k, v in frame.items()}), None)
        found = read(saved(form, frame, folder), None)
        np.testing.assert_allclose(np.array(found), np.array(clean), 1e-12, err_msg=kind)


@pytest.mark.parametrize("form", ["title", "savetxt.txt", "plain.ecsv", "plain.hdf5", "DataFrame"])
@pytest.mark.parametrize("kind", READERS)
def test_every_reader_maps_names_and_stated_units(tmp_path, kind, form):
    frame, read = pd.DataFrame(READERS[kind][0]), READERS[kind][1]
    theirs = labelled(frame, "{}").set_axis([f"C{k}" for k in range(frame.shape[1])], axis=1)
    columns = {
        name: f"c{k} [{UNITS[name][1]}]" if name in UNITS else f"c{k}"
        for k, name in enumerate(frame)
    }
    found = read(saved(form, theirs, tmp_path), columns)
    np.testing.assert_allclose(np.array(found), np.array(read(frame, None)), 1e-12)
