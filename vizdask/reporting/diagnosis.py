"""The doctor's verdicts, from what the workers of one job have found."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from vizdask.clusters.hardware.pools import Pool
from vizdask.config.units import counted, format_memory

Facts = Mapping[str, Any]


class Finding(NamedTuple):
    grade: Literal["ok", "warning", "failed"]
    subject: str
    text: str
    remedy: str = ""


def diagnose(pool: Pool, found: Sequence[Facts], versions: Mapping[str, str]) -> list[Finding]:
    """`found` has each worker's facts, and `versions` the driver's."""
    return [
        _versions(found[0]["versions"], versions),
        _folders(found[0]),
        _cores(pool, found),
        _memory(pool, found[0]),
        *(_picture(pool, index, facts) for index, facts in enumerate(found)),
    ]


def _versions(theirs: Mapping[str, str], ours: Mapping[str, str]) -> Finding:
    def compared(name: str, version: str | None) -> str | None:
        return version and (version.rpartition(".")[0] if name == "Python" else version)

    unlike = [
        f"{name} is {theirs.get(name, 'absent')} there and {version} here"
        for name, version in ours.items()
        if compared(name, theirs.get(name)) != compared(name, version)
    ]
    if not unlike:
        return Finding("ok", "Versions", "the node has the same as this machine")
    remedy = "Build the container from this vizdask, or correct what the profile's 'setup' loads."
    return Finding("failed", "Versions", "; ".join(unlike), remedy)


def _folders(facts: Facts) -> Finding:
    if not facts["unseen"]:
        return Finding("ok", "Folders", "the node reads campaign and cases, and writes the output")
    remedy = "Move it to a file system that the nodes mount, or add it to the container's 'binds'."
    return Finding(
        "failed", "Folders", f"the node cannot read {', '.join(facts['unseen'])}", remedy
    )


def _cores(pool: Pool, found: Sequence[Facts]) -> Finding:
    stated = pool.barricade.cpus_per_worker * len(found)
    masks = [frozenset(facts["cpus"]) for facts in found]
    count = len(frozenset().union(*masks))
    if count < stated:
        return Finding(
            "failed",
            "Cores",
            f"the workers may use {counted(count, 'CPU')} in all, not {stated}",
            f"The node has {found[0]['node_cpus']}. Correct 'node.cpus' in the profile, or ask "
            "the administrator why the batch system grants CPUs that are not there.",
        )
    is_bound = sum(map(len, masks)) == count and len(found) > 1
    return Finding(
        "ok", "Cores", counted(count, "CPU") + ", each worker bound to its own" * is_bound
    )


def _memory(pool: Pool, facts: Facts) -> Finding:
    there, usable = facts["memory_bytes"], pool.barricade.node.usable_bytes
    text = f"the job may use {format_memory(there)}, and we count on {format_memory(usable)}"
    if there >= 0.999 * usable:  # requests are rounded down
        return Finding("ok", "Memory", text)
    remedy = "Tasks could be killed. Lower 'node.memory' in the profile, or raise 'reserve'."
    return Finding("failed", "Memory", text, remedy)


def _picture(pool: Pool, index: int, facts: Facts) -> Finding:
    subject, gpu = f"Worker {index}", f"GPU {facts['gpu']} ({facts['uuid']})"
    if "wrong_gpu" in facts:
        return Finding("failed", subject, facts["wrong_gpu"])
    if not facts["drew"]:
        remedy = "Ask the administrator to check the graphics driver."
        return Finding("failed", subject, f"{facts['renderer']} drew a wrong picture", remedy)
    if not facts["met"]:
        remedy = "See the other workers. If they are sound, the nodes see new files only late."
        return Finding("warning", subject, "it drew, but not together with all the others", remedy)
    if facts["uuid"] is None and pool.barricade.node.gpus:
        remedy = "Have the job set CUDA_VISIBLE_DEVICES, or give the profile 'gpus: 0'."
        return Finding("failed", subject, "the job has no GPU, though it asked for one", remedy)
    if facts["uuid"] is None:
        return Finding("ok", subject, f"it has no GPU, and drew with {facts['renderer']}")
    if not facts.get("warnings"):
        return Finding("ok", subject, f"it drew on {gpu} with {facts['renderer']}")
    cause, remedy = _why_idle(facts)
    return Finding("failed", subject, f"{gpu} {cause}, so {facts['renderer']} drew", remedy)


def _why_idle(facts: Facts) -> tuple[str, str]:
    if facts["is_mig"]:
        return "is split by MIG, which has no graphics but in +gfx profiles", (
            "Choose a partition with whole GPUs or such instances, or give the profile 'gpus: 0': "
            "only iso-surfaces, LIC and ParaView gain from one."
        )
    if not facts["is_known"]:
        return "is known to no NVIDIA driver", (
            "Ask the administrator whether nvidia-smi works in jobs, or give the profile 'gpus: 0'."
        )
    if "libEGL_nvidia.so.0" not in facts["libraries"]:
        return "has a compute-only driver, without libEGL_nvidia.so.0", (
            "Ask the administrator for the driver's graphics libraries (libnvidia-gl on Ubuntu)."
        )
    if "libEGL.so.1" not in facts["libraries"]:
        return "cannot be opened without libEGL.so.1", (
            "Have libglvnd installed (libegl1 on Debian), or use the container."
        )
    if not facts["has_vendor_file"]:
        return "is hidden from EGL, which has no vendor file for NVIDIA", (
            'Save {"file_format_version": "1.0.0", "ICD": {"library_path": "libEGL_nvidia.so.0"}} '
            "as a file, and export its path as __EGL_VENDOR_LIBRARY_FILENAMES in 'setup'."
        )
    return f"stayed idle: {facts['egl_problem'] or 'OpenGL failed on it'}", (
        "Ask the administrator whether jobs may open /dev/nvidia-modeset and /dev/dri."
    )
