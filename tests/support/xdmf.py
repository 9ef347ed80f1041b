"""The elements of XDMF files, as text."""

import numpy as np

from tests.support.formats import text, words


def tag(name, *content, **given):
    attributes = "".join(f' {key}="{value}"' for key, value in given.items())
    return f"<{name}{attributes}>{''.join(content)}</{name}>\n"


def item(values, **given):
    return tag("DataItem", words(values), Dimensions=words(np.shape(values)), **given)


def heavy(file, name, values):
    """`file` is an open HDF5 file."""
    file[name] = values
    address = f"{file.filename.rpartition('/')[2]}:/{name}"
    return tag("DataItem", address, Dimensions=words(np.shape(values)), Format="HDF")


def mesh(points, cells, kind="Hexahedron", store=lambda _, values: item(values)):
    topology = tag("Topology", store("cells", cells), TopologyType=kind)
    layout = "XYZ"[: points.shape[1]]
    return topology + tag("Geometry", store("points", points), GeometryType=layout)


def attribute(name, content, **given):
    return tag("Attribute", content, Name=name, **given)


def temporal(*grids, **given):
    return tag("Grid", *grids, GridType="Collection", CollectionType="Temporal", **given)


def write(path, *content, head=""):
    start = '<Xdmf Version="3.0" xmlns:xi="http://www.w3.org/2001/XInclude">'
    return text(path, head + start, tag("Domain", *content), "</Xdmf>")
