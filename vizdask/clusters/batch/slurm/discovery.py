"""`vizdask discover`: a profile for each partition, as Slurm describes it."""

import textwrap
from collections.abc import Iterator
from pathlib import Path

from vizdask.clusters.backend import BatchError
from vizdask.clusters.batch.slurm.site import ask_slurm, read_partitions
from vizdask.clusters.hardware.partition import Partition, describe_node, resolve, safe_shape
from vizdask.config.profiles.profile import unwritten_profile
from vizdask.config.units import MB, format_clock
from vizdask.errors import InputError, Place
from vizdask.store.ownership import what_was_set_aside, write_text
from vizdask.store.paths import OutputFolder

_OUR_NAMES = ("local", "allocation")


def discover(folder: Path, force: bool) -> Iterator[str]:
    """Gives a line for each partition."""
    try:
        names = list(read_partitions())
    except BatchError as error:
        raise InputError(f"Slurm does not answer: {error}. Run this on a login node.") from None
    here = OutputFolder(folder)
    for name in names:
        try:
            source = unwritten_profile(name)
            if not (site := ask_slurm(source)):
                raise source.place().error("Slurm does not answer about its nodes.")
            partition = resolve(source, site)
        except InputError as error:
            yield f"Left out: {error}"
            continue
        path = folder / (f"slurm-{name}.yaml" if name in _OUR_NAMES else f"{name}.yaml")
        if path.exists() and not force:
            yield f"Kept {path}, which exists. --force replaces it."
            continue
        try:
            write_text(path, _profile(partition), here)
        except OSError as error:
            raise Place(path).error(f"cannot be written: {error.strerror}.") from None
        yield f"Wrote {path}: {describe_node(partition.node)}"
    yield from filter(None, [what_was_set_aside(here)])


def _profile(partition: Partition) -> str:
    assert partition.site
    node = safe_shape(
        partition.site.nodes, None, partition.profile.model_copy(update={"reserve": "0"})
    )
    notes = [note.partition(": ")[2] for note in partition.notes[1:]]
    lines = [
        *(f"# {line}" for note in notes for line in textwrap.wrap(note[0].upper() + note[1:], 96)),
        *([f"partition: {partition.name}"] if partition.name in _OUR_NAMES else []),
        "# Slurm's figures cap these at each run. Without 'node', larger nodes are followed too.",
        f"node: {{cpus: {node.cpus}, threads_per_core: {node.threads_per_core}, "
        f"memory: {node.usable_bytes // MB}MB, gpus: {node.gpus}}}",
        f'walltime: "{format_clock(partition.walltime_s)}"',
        f"max_nodes: {min(len(partition.site.nodes), partition.profile.max_nodes)}"
        f"    # of {len(partition.site.nodes)}",
        "stages:",
        "  base:  {memory: auto}",
        "  heavy: {memory: auto}",
        "# account: my-project",
        "# setup: [module load python]",
        "# interface: ib0",
    ]
    return "\n".join(lines) + "\n"
