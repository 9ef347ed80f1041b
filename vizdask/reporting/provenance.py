"""What it would take to repeat a run."""

import platform
import shlex
from pathlib import Path
from typing import Any

from vizdask._util.versions import installed_versions
from vizdask.config.profiles.choice import ALLOCATION
from vizdask.config.yamlfile import Document
from vizdask.planning.plan import Plan


def provenance(plan: Plan) -> dict[str, Any]:
    options, source = plan.options, plan.source
    flags = {
        "case": options.case and source.campaign.case,
        "baseline": options.baseline and source.campaign.baseline,
        "partition": ",".join(ALLOCATION if p.allocated else p.name for p in plan.sizer.partitions),
        "profiles": options.profiles and options.profiles.absolute(),
        "output": plan.output.root,
        "max-nodes": options.max_nodes,
        "interface": options.interface,
    }
    command = ["vizdask", "run", str(source.document.path.absolute())]
    command += [
        word for name, value in flags.items() if value for word in (f"--{name}", str(value))
    ]
    keywords = (
        f"{n.replace('-', '_')}={v if isinstance(v, int) else str(v)!r}"
        for n, v in flags.items()
        if v
    )
    call = f"vizdask.run(campaign, {', '.join(keywords)})  # in {source.folder}"
    documents: list[Document] = [source.document]
    documents += [partition.source.document for partition in plan.sizer.partitions]
    return {
        "command": shlex.join(command) if source.document.is_file else call,
        "host": platform.node(),
        "versions": installed_versions(),
        "files": {str(Path(d.path).absolute()): d.text for d in documents if d.text},
    }
