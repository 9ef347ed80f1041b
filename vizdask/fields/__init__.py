"""Formulas and statistics of a result's fields."""
