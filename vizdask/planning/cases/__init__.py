"""The cases of a campaign: what the solver still has, together with what the store has kept."""
