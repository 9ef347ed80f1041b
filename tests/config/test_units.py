import pytest
from hypothesis import given
from hypothesis import strategies as st

from vizdask.config.units import format_clock, parse_duration, parse_memory


@given(st.integers(1, 10**6), st.sampled_from(["", "B", "iB", "b"]), st.sampled_from(["", " "]))
def test_memory_units_are_binary_however_they_are_spelt(number, suffix, space):
    for letter, power in zip("KMGTg", (10, 20, 30, 40, 30), strict=True):
        assert parse_memory(f"{number}{space}{letter}{suffix}") == number << power


@pytest.mark.parametrize("text", ["230", "", "0GB", "-1GB", "2,5GB", "GB", "12 cores", "nan GB"])
def test_doubtful_memory_is_refused(text):
    with pytest.raises(ValueError, match="Write"):
        parse_memory(text)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("12:00:00", 43200), ("30:00", 1800), ("2-12", 216000), ("1-00:30", 88200), ("1.5h", 5400)],
)
def test_durations_mean_what_they_mean_to_slurm(text, seconds):
    assert parse_duration(text) == seconds


@given(st.integers(1, 10**7))
def test_a_written_clock_reads_back(seconds):
    assert parse_duration(format_clock(seconds)) == seconds
