"""Titles, time stamps and legends."""
