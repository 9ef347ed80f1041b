"""Running sums, running means, spectra and CSV text, on seeded random input."""

import csv

import numpy as np
import pytest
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
