import pytest

from vizdask.outputs import plots


@pytest.fixture
def drawn(monkeypatch):
    """What each plot was to show, by its file's name. Drawing it would take most of a test."""
    found = {}

    def keep(path, plot, size):
        found[f"{path.parent.name}/{path.name[1:].partition('.png')[0]}"] = plot
        path.write_bytes(b"")

    monkeypatch.setattr(plots, "write_plot", keep)
    return found
