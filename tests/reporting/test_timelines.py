"""The frames' times in the plan."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vizdask.planning.timelines import even_spans


def test_evenly_written_steps_take_one_span():
    times = {n: float(f"{100 + n * 0.001:.6g}") for n in range(2000)}
    assert even_spans(times) == [[0, 1999, 100, 101.999]]


@given(st.dictionaries(st.integers(0, 30), st.sampled_from([0.1, 0.1, 0.1001, 3]), min_size=1))
def test_spans_give_back_every_time_and_no_other(intervals):
    times, time = {}, -0.3
    for position in sorted(intervals):
        times[position] = time = time + intervals[position]
    found = {
        n: start + (end - start) * (n - first) / (last - first or 1)
        for first, last, start, end in even_spans(times)
        for n in range(first, last + 1)
    }
    assert found == pytest.approx(times, abs=1e-9)
