"""Tables and plots: sampling the store chunk by chunk, and publishing what was found."""
