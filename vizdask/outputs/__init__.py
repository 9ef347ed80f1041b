"""Frames as files: PNG, video and the contact sheet."""

FILTER_UP = 2  # of every row in our PNG files: each byte less the one above it
