"""What runs inside pvbatch, on ParaView's own Python (3.7 or later), without vizdask.

The files are copied into a task's scratch folder, and import each other by their bare names.
"""
