"""Indexing a group of pieces. One that several versions of the mesh share is loaded once."""

from vizdask._util.arrayfile import write_arrays
from vizdask.clusters.worker.slot import Context
from vizdask.errors import InputError
from vizdask.mesh.index import index_piece
from vizdask.sources.remarks import remarks_to
from vizdask.tasks.extraction.specs import IndexMesh


def index_mesh(work: IndexMesh, context: Context) -> None:
    with remarks_to(context.warn), write_arrays(work.target) as file:
        meshes, pieces = (file.meta.setdefault(key, {}) for key in ("meshes", "pieces"))
        for version, step in work.meshes.items():
            try:
                reader, meshes[version] = work.source.reader(step), []
                for piece in work.group.pieces(count := reader.piece_count):
                    context.progress(f"piece {piece + 1} of {count}")
                    prefix = f"{piece}of{count}/{reader.mesh_digest(piece)}"
                    if prefix not in pieces:
                        pieces[prefix] = index_piece(file, prefix, reader.mesh(piece), piece, count)
                    meshes[version].append(prefix)
            except InputError as error:
                file.meta["problems"][version] = str(error)
