"""Exodus II as netCDF, classic or in HDF5, with one block of hexahedra and nodal fields."""

import struct

import h5py
import numpy as np

_TYPES = {"S1": 2, ">i4": 4, ">f4": 5, ">f8": 6}


def _padded(content):
    return content + b"\0" * (-len(content) % 4)


def _name(text):
    return struct.pack(">i", len(text)) + _padded(text.encode())


def _listed(tag, entries):
    return struct.pack(">ii", tag if entries else 0, len(entries)) + b"".join(entries)


def _typed(values):
    return struct.pack(">i", _TYPES[values.dtype.str.lstrip("|")])


def _attributes(given):
    arrays = {k: np.array([*v], "S1") if isinstance(v, str) else v for k, v in given.items()}
    entries = [
        _name(key) + _typed(a) + struct.pack(">i", a.size) + _padded(a.tobytes())
        for key, a in arrays.items()
    ]
    return _listed(12, entries)


def _words(names):
    return np.frombuffer(b"".join(name.encode().ljust(33, b"\0") for name in names), "S1")


def _write_hdf5(path, sizes, variables, facts):
    with h5py.File(path, "w", track_order=True) as file:
        file.attrs.update(facts | {"file_size": np.int32(1), "title": np.bytes_("box")})
        for name, size in sizes.items():
            scale = file.create_dataset(name, (size,), "f4")
            scale.make_scale(f"This is a netCDF dimension but not a netCDF variable.{size:10}")
        for name, shape, values, own in variables:
            variable = file.create_dataset(name, data=values.reshape([sizes[s] for s in shape]))
            variable.attrs.update({key: np.bytes_(value) for key, value in own.items()})
            for axis, dimension in zip(variable.dims, shape, strict=True):
                axis.attach_scale(file[dimension])
    return path


def write(path, points, cells, times, fields, in_hdf5=False):
    """`fields` maps names to their values at each time."""
    sizes = {"time_step": 0, "len_string": 33, "len_name": 33, "num_dim": 3, "num_el_blk": 1}
    sizes |= {"num_nodes": len(points), "num_elem": len(cells), "num_el_in_blk1": len(cells)}
    sizes |= {"num_nod_per_el1": 8, "num_nod_var": len(fields)}
    one = np.array([1], ">i4")
    fixed = [
        ("eb_status", ["num_el_blk"], one, {}),
        ("eb_prop1", ["num_el_blk"], one, {"name": "ID"}),
        ("coor_names", ["num_dim", "len_name"], _words("xyz"), {}),
        ("name_nod_var", ["num_nod_var", "len_name"], _words(fields), {}),
        *(
            (f"coord{a}", ["num_nodes"], points[:, n].astype(">f8"), {})
            for n, a in enumerate("xyz")
        ),
    ]
    labels = (cells + 1).astype(">i4")
    fixed += [("connect1", ["num_el_in_blk1", "num_nod_per_el1"], labels, {"elem_type": "HEX8"})]
    timed = [("time_whole", ["time_step"], np.array(times, ">f8")[:, None], {})]
    for number, values in enumerate(fields.values(), 1):
        timed += [
            (f"vals_nod_var{number}", ["time_step", "num_nodes"], np.array(values, ">f8"), {})
        ]
    parts = [_padded(v[2].tobytes()) for v in fixed] + [v[2][0].tobytes() for v in timed]
    version, word = np.array([6.0], ">f4"), np.array([8], ">i4")
    facts = {"api_version": version, "version": version, "floating_point_word_size": word}
    if in_hdf5:
        return _write_hdf5(path, sizes | {"time_step": len(times)}, fixed + timed, facts)

    def header(start):
        entries = []
        for (name, shape, values, own), part in zip(fixed + timed, parts, strict=True):
            axes = struct.pack(f">{len(shape) + 1}i", len(shape), *map([*sizes].index, shape))
            place = struct.pack(">ii", len(part), start)
            entries.append(_name(name) + axes + _attributes(own) + _typed(values) + place)
            start += len(part)
        return (
            struct.pack(">4si", b"CDF\1", len(times))
            + _listed(10, [_name(key) + struct.pack(">i", size) for key, size in sizes.items()])
            + _attributes(facts | {"file_size": one, "title": "box"})
            + _listed(11, entries)
        )

    records = [v[2][step].tobytes() for step in range(1, len(times)) for v in timed]
    path.write_bytes(b"".join([header(len(header(0))), *parts, *records]))
    return path
