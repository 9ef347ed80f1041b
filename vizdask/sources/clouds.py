"""The names of particles' fields, which a result lists among its own."""

POSITIONS = "positions"  # every cloud has this field

_PREFIX = "lagrangian/"


def cloud_field(cloud: str, name: str) -> str:
    return f"{_PREFIX}{cloud}/{name}"


def cloud_of(field: str) -> tuple[str, str]:
    """Its cloud and its name there. A field of the mesh has the cloud ""."""
    cloud, _, name = field.removeprefix(_PREFIX).rpartition("/")
    return (cloud, name) if field.startswith(_PREFIX) and cloud else ("", field)
