"""Nodes, and how many tasks fit on one."""
