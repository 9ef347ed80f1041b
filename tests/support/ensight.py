"""EnSight Gold's files, from lists of lines and arrays."""

import numpy as np

from tests.support.formats import SHAPE, TIMES, box, scalar, text, vector, words

FORMS = ("text", "c<", "c>", "fortran<", "fortran>")
HEAD = ["a box", "", "node id given", "element id ignore", "extents", np.zeros((3, 2))]


def write(path, form, items, is_geometry=False):
    """Arrays of whole numbers keep their rows, and others have a number on each line."""
    if is_geometry and form != "text":
        items = ["C Binary" if form[0] == "c" else "Fortran Binary", *items]
    chunks = []
    for before, item in zip(["", *items], items, strict=False):
        is_whole = not isinstance(item, str) and np.asarray(item).dtype.kind == "i"
        if form == "text" and isinstance(item, str):
            chunks.append(f"{item}\n".encode())
        elif form == "text":
            has_rows = np.ndim(item) == 2 and (is_whole or before is HEAD[4])
            rows = item if has_rows else np.reshape(item, (-1, 1))
            style = "{:10d}" if is_whole else "{:12.5e}"
            chunks += [f"{''.join(map(style.format, row))}\n".encode() for row in rows.tolist()]
        else:
            dtype = form[-1] + ("i4" if is_whole else "f4")
            is_line = isinstance(item, str)
            record = (
                item.encode().ljust(80, b"\0") if is_line else np.asarray(item, dtype).tobytes()
            )
            mark = np.array(len(record), f"{form[-1]}i4").tobytes() * (form[0] == "f")
            chunks += [mark, record, mark]
    path.write_bytes(b"".join(chunks))


def section(kind, *lists):
    return [kind, len(lists[0]), np.arange(len(lists[0])), *map(np.asarray, lists)]


def part(number, name, points, *sections):
    start = ["part", number, name, "coordinates", len(points), 7 * np.arange(len(points))]
    return [*start, *np.transpose(points), *(item for each in sections for item in each)]


def as_steps(steps):
    return [item for step in steps for item in ("BEGIN TIME STEP", *step, "END TIME STEP")]


def case(folder, model, *lines, name="box.case", times=TIMES):
    start = "FORMAT", "type: ensight gold", "GEOMETRY", f"model: {model}", "VARIABLE"
    steps = "TIME", "time set: 1 the steps", f"number of steps: {len(times)}"
    numbers = "filename start number: 0", "filename increment: 1", f"time values: {words(times)}"
    variables = [line for line in lines if " per " in line]
    rest = [line for line in lines if " per " not in line]
    return text(folder / name, *start, *variables, *(steps + numbers) * bool(times), *rest)


def moving_box(folder, form, files=((0, 1, 2),), shape=SHAPE, start=0, name="box"):
    """It moves along x by its time. Only its first step has elements, and files hold many steps."""
    geometry, p, u = [], [], []
    for time in TIMES:
        points, cells, centres = box(shape, (start + time, 0, 0))
        sections = [section("hexa8", cells + 1)] * (time == TIMES[0])
        geometry.append(HEAD + part(3, "2 boxes", points, *sections))
        p.append(["p", "part", 3, "hexa8", scalar(centres, time)])
        u.append(["", "part", 3, "coordinates", *vector(points, time).T])
    file_set = ["FILE", "file set: 2"]
    for number, places in enumerate(files, 4):
        for kind, steps in {"geo": geometry, "p": p, "U": u}.items():
            items = as_steps(steps[place] for place in places)
            write(folder / f"{name}{number}.{kind}", form, items, kind == "geo")
        file_set += [f"filename index: {number}"] * (len(files) > 1)
        file_set += [f"number of steps: {len(places)}"]
    stem = name + ("*" if len(files) > 1 else "4")
    variables = f"scalar per element: 1 2 p {stem}.p", f"vector per node: 1 2 U {stem}.U"
    model = f"1 2 {stem}.geo change_coords_only"
    return case(folder, model, *variables, *file_set, name=f"{name}.case")
