"""Frames as files: PNG, video and the contact sheet."""
