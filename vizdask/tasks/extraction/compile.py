"""Making a shape's geometry in a group of pieces, once for all fields and cameras."""

import functools
from collections import defaultdict
from collections.abc import Iterator, Mapping

from vizdask._util.arrayfile import ArrayWriter, CacheFile, write_arrays
from vizdask._util.files import fingerprint
from vizdask._util.threads import in_order
from vizdask.clusters.worker.slot import Context
from vizdask.errors import InputError
from vizdask.extractors import Course
from vizdask.extractors.geometry import Part
from vizdask.extractors.indexed_mesh import IndexedMesh
from vizdask.mesh.index import MeshIndex
from vizdask.sources.model import Step
from vizdask.sources.remarks import remarks_to
from vizdask.tasks.extraction.scan import ScanFiles
from vizdask.tasks.extraction.specs import Compile


def compile_geometry(work: Compile, context: Context) -> None:
    files, scans = [CacheFile(path) for path in work.index], ScanFiles(work.scans)
    index_of = functools.cache(lambda version: MeshIndex(files, version))
    height = work.extractor.followed
    with remarks_to(context.warn), write_arrays(work.target) as file:
        file.meta.update(smooth=work.extractor.smooth, geometries={}, parts={})
        problems, geometries = file.meta["problems"], file.meta["geometries"]
        # Meshes that are equal in all but their files' times share their geometry.
        indexes, steps = dict[str, MeshIndex](), defaultdict[str, dict[str, Step]](dict)
        for name, step in work.geometries.items():
            version, _, followed = name.partition("|")
            try:
                index = index_of(version)
                work.fields.check_mesh(height.fields if height else (), index.digest)
            except InputError as error:
                problems[name] = str(error)
                continue
            digest = fingerprint(work.method, index.digest, followed)
            geometries[name] = {"mesh": index.digest, "digest": digest, "piece_count": len(index)}
            geometries[name] |= {"bounds": index.bounds.tolist(), "quantum": index.quantum}
            geometries[name]["cells"] = index.cell_count
            indexes[index.digest] = index
            steps[index.digest][digest] = step  # the last, which a purge takes last
        failed: dict[str, str] = {}
        for mesh, index in indexes.items():
            indexed = IndexedMesh(work.fields, index, [*steps[mesh].values()][-1], scans)
            failed |= _compile_mesh(work, indexed, steps[mesh], file, context)
        problems |= {n: failed[g["digest"]] for n, g in geometries.items() if g["digest"] in failed}
        file.meta["entries"] = {n: g["digest"] for n, g in geometries.items() if n not in problems}


def _compile_mesh(
    work: Compile, mesh: IndexedMesh, steps: Mapping[str, Step], file: ArrayWriter, context: Context
) -> dict[str, str]:
    """`steps` are by their geometry's digest, and so are the problems that it returns."""
    problems: dict[str, str] = {}
    file.meta["parts"].update((digest, []) for digest in steps)
    pieces, parts = work.group.pieces(len(mesh.index)), work.extractor.parts
    course = work.extractor.on(
        mesh, [n for n in pieces if not parts or mesh.index.part(n) in parts]
    )
    try:
        for piece in course.pieces(list(steps.values())):
            where = f"piece {piece + 1} of {len(mesh.index)}"
            sound = {digest: step for digest, step in steps.items() if digest not in problems}
            context.progress(where)
            for digest, found in _parts(course, piece, sound, where, context):
                if isinstance(found, InputError):
                    problems[digest] = str(found)
                    continue
                for part in found:
                    saved = file.meta["parts"][digest]
                    saved.append(part.save(file, f"{digest}/{len(saved)}", piece))
    except InputError as error:
        return dict.fromkeys(steps, str(error)) | problems
    return problems


def _parts(
    course: Course, piece: int, steps: Mapping[str, Step], where: str, context: Context
) -> Iterator[tuple[str, list[Part] | InputError]]:
    touched = {}
    for digest, step in steps.items():
        try:
            if course.touches(piece, step):
                touched[digest] = step
        except InputError as error:
            yield digest, error
    if not touched:
        return
    try:
        parts_at = course.prepare(piece)
    except InputError as error:
        yield from ((digest, error) for digest in touched)
        return

    def parts(digest: str) -> tuple[str, list[Part] | InputError]:
        context.progress(f"{where}, t = {touched[digest].name}")
        try:
            return digest, parts_at(touched[digest])
        except InputError as error:
            return digest, error

    yield from in_order(parts, touched, min(context.slot.threads, len(touched)))
