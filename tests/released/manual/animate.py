"""Stands for a pvbatch script. It is only planned."""
