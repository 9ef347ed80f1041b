"""The doctor's findings, for the terminal."""

from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from vizdask.reporting.diagnosis import Finding

_STYLES = {"ok": "green", "warning": "yellow", "failed": "bold red"}


def show_findings(findings: Sequence[Finding], console: Console) -> None:
    """A remedy that several findings share stands after the last of them."""
    console.print()
    for finding, following in zip(findings, [*findings[1:], None], strict=True):
        grade = (f"{finding.grade:8}", _STYLES[finding.grade])
        console.print(Text.assemble(grade, f"{finding.subject}: {finding.text}"))
        if finding.remedy and (following is None or following.remedy != finding.remedy):
            console.print(f"{'':8}→ {finding.remedy}")
    failed = sum(finding.grade == "failed" for finding in findings)
    console.print(f"\n{failed} of {len(findings)} checks failed." if failed else "\nAll is well.")
