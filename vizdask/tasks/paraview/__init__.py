"""Views that ParaView draws: saved states and pvbatch scripts."""
