"""The live page, the gallery and the report."""
