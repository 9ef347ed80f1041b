"""Carrying out a plan on a cluster."""
