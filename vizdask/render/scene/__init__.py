"""Several layers in one picture: their fragments, and the compositor that blends those."""
