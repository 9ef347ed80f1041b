"""Which polygon each pixel sees, and replaying that for each step."""
