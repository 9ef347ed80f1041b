"""Planning beside a solver: which steps are whole, and how little of a case a plan needs."""
