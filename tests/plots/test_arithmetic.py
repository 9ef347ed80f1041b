"""Running sums, running means, spectra and CSV text, on seeded random input."""

import csv

import numpy as np
import pytest
from matplotlib import mlab
from numpy.testing import assert_allclose

from vizdask.fields.signals import running_mean, spectrum
from vizdask.mesh.sums import shares_along
from vizdask.outputs.tables import write_table


@pytest.mark.parametrize("seed", range(20))
def test_a_running_sum_spreads_each_amount_over_its_extent(seed):
    random, stations = np.random.default_rng(seed), np.linspace(-2, 3, 11)
    low = random.uniform(-2, 3, 60)
    high = (low + 10.0 ** random.uniform(-12, 1, 60)).clip(max=3)
    amounts = random.normal(size=(60, 2))
    expected = ((stations[:, None] - low) / (high - low)).clip(0, 1) @ amounts
    found = shares_along(stations, np.array([low, high]), amounts).cumsum(axis=0)
    assert_allclose(found, expected, atol=1e-9)


@pytest.mark.parametrize("seed", range(10))
def test_a_spectrum_of_uneven_steps_has_the_signals_frequency_and_variance(seed):
    random = np.random.default_rng(seed)
    times = np.cumsum(np.append(random.uniform(0.01, 0.02, 1500), random.uniform(0.02, 0.04, 900)))
    frequency, amplitude = random.uniform(0.7, 2), random.uniform(0.1, 9)
    rows = spectrum(times, 5 + amplitude * np.sin(2 * np.pi * frequency * times)[:, None])
    assert rows[rows[:, 1].argmax(), 0] == pytest.approx(frequency, abs=0.51 * rows[0, 0])
    assert rows[:, 1].sum() * rows[0, 0] == pytest.approx(amplitude**2 / 2, rel=0.03)


@pytest.mark.parametrize("count", [65, 95, 127, 250, 1123])
def test_a_spectrum_takes_both_ends_of_its_signal_alike(count):
    times = np.arange(float(count))
    burst = np.sin(np.pi / 2 * times) * (times < 28)
    rows = spectrum(times, np.column_stack([burst, np.roll(burst[::-1], 1)]))
    assert_allclose(rows[rows[:, 1:].argmax(axis=0), 0], 0.25, atol=rows[0, 0])
    early, late = rows[:, 1:].sum(axis=0)
    assert early == pytest.approx(late, rel=0.01)


@pytest.mark.parametrize("count", [9, 64, 96, 256, 1000])
def test_a_spectrum_whose_segments_fit_exactly_is_matplotlibs(count):
    values = np.random.default_rng(count).normal(3, size=count)
    length = min(max(count // 4, 64), count)
    window = np.hanning(length + 1)[:-1]
    density, frequencies = mlab.psd(values, length, 20, "mean", window, length // 2)
    rows = spectrum(np.arange(count) / 20, values[:, None])
    assert_allclose(rows, np.column_stack([frequencies, density])[1:])


def test_the_uncertainty_of_a_mean_covers_the_truth_nineteen_times_in_twenty():
    random, times, covered = np.random.default_rng(0), np.arange(2000.0), 0
    for _ in range(300):
        noise = np.convolve(random.normal(size=2019), np.ones(20), "valid")  # it has a memory
        mean = running_mean(times, 3 + noise, 0)
        covered += abs(mean.means[-1] - 3) < mean.uncertainties[-1]
    assert 0.9 < covered / 300 < 0.99


def test_a_running_mean_is_weighted_by_time():
    times = np.append(np.linspace(0, 1, 500), [2, 3, 4])
    mean = running_mean(times, 2 * times, 0.5)
    assert_allclose(mean.means, 0.5 + mean.ends)


def test_names_stay_text_in_a_spreadsheet(tmp_path):
    guarded = ["=1+1", "+x", "-4", "@a", " =b", "1-2", "007", "1e5", "2.50", "Mar 1", "TRUE"]
    plain = ["time", "7", "aoa-4", "a,b", 'say "a"', "x;=1", "Δp", "may", "two\nlines"]
    rows = np.array([[0.1, np.nan, 1e-30, *range(len(guarded + plain) - 3)]])
    write_table(tmp_path / "t.csv", ["case", *guarded, *plain], [("=a", [rows])])
    assert (text := (tmp_path / "t.csv").read_bytes()).startswith(b"\xef\xbb\xbf")
    assert b'"x;=1"' in text
    with (tmp_path / "t.csv").open(encoding="utf-8-sig", newline="") as file:
        header, row = csv.reader(file)
    assert header == ["case", *(f"'{name}" for name in guarded), *plain]
    assert row[:5] == ["'=a", "0.1", "", "1e-30", "0"]
