"""The tasks of the user's own programs: commands, and ParaView's states and scripts."""
