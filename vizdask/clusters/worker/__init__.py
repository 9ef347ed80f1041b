"""What happens on a node: a worker's slot, its task process and the guard."""
