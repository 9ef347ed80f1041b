"""What the user asks for: variables × views × time steps."""
