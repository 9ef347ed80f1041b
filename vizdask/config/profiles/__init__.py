"""Cluster profiles: what a partition's nodes are, and how jobs start on them."""
