"""The `grid_engine` section of a profile: what the site calls the things that a job asks for."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator

from vizdask.config.validation import Section, keyword

MemoryPer = Literal["slot", "job"]


def _name(text: str) -> str:
    """It goes into job scripts as it is."""
    if not re.fullmatch(r"[A-Za-z_][\w.-]*", text, re.ASCII):
        raise ValueError(
            f"'{text}' is not a bare name. Give one that 'qconf -spl' or 'qconf -sc' lists."
        )
    return text


Name = Annotated[str, AfterValidator(_name)]


class GridEngineNames(Section):
    parallel_environment: Name = "smp"
    # Every site has mem_free. The usual h_vmem caps address space, of which CUDA takes plenty.
    memory_resource: Name = "mem_free"
    memory_per: Annotated[MemoryPer, keyword(MemoryPer)] = "slot"
    gpu_resource: Name = "gpu"
    rsmap: bool = True  # else a job is told an amount of GPUs, and "1" is no GPU's id
