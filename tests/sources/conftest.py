import tarfile
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def written(tmp_path_factory):
    """Cases that OpenFOAM itself wrote."""
    folder = tmp_path_factory.mktemp("written")
    with tarfile.open(Path(__file__).with_name("written") / "cases.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(folder)
    return folder
