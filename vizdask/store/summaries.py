"""Whose `run.json`, `index.html` and `preview.png` are. They share one receipt."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from vizdask._util.files import read_json
from vizdask.store.ownership import publishing
from vizdask.store.paths import OutputFolder
from vizdask.store.receipts import Claim, Receipt


def summary_claim(output: OutputFolder, file: Path) -> Claim:
    claim = Receipt(output.summaries, output).claim(file)
    return _claim_by_content(output, file) if claim == "foreign" else claim


def foreign_summaries(output: OutputFolder) -> list[Path]:
    return [f for f in (output.report, output.record) if summary_claim(output, f) == "foreign"]


def summaries_in_the_way(output: OutputFolder) -> list[Path]:
    files = (output.report, output.record)
    return [file for file in files if summary_claim(output, file) not in ("absent", "remakeable")]


@contextmanager
def publishing_summary(output: OutputFolder, file: Path) -> Iterator[Path]:
    receipt = Receipt(output.summaries, output)
    if receipt.claim(file) == "foreign" and _claim_by_content(output, file) == "remakeable":
        receipt.record(file, "")
        receipt = Receipt(output.summaries, output)  # a receipt reads its lines only once
    with publishing(file, "", receipt) as draft:
        yield draft


def _claim_by_content(output: OutputFolder, file: Path) -> Claim:
    """Version 0.1 kept no receipt of them."""
    if file == output.sheet:
        return "unique" if output.preview.events.exists() else "foreign"
    is_ours = False
    if output.events.exists() and file == output.record:
        is_ours = isinstance(record := read_json(file), dict) and {"vizdask", "plan"} <= set(record)
    elif output.events.exists():
        with suppress(OSError), file.open("rb") as page:
            is_ours = " · vizdask</title>".encode() in page.read(2000)
    return "remakeable" if is_ours else "foreign"
