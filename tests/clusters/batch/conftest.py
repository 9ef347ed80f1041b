from tests.support.minisge import cell, sge  # noqa: F401 - fixtures
