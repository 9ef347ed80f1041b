"""From the store to frames: map a view, reduce over time, measure, draw."""
