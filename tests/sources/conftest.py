import tarfile
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def written(tmp_path_factory):
    """Cases that OpenFOAM itself wrote."""
    folder = tmp_path_factory.mktemp("written")
    for path in Path(__file__).with_name("written").glob("*.tar.xz"):
        with tarfile.open(path) as archive:
            archive.extraction_filter = getattr(tarfile, "data_filter", None)
            archive.extractall(folder)
    return folder
