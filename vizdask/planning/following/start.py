"""The start of a run that follows its solver, whose case may have yet to be written."""

import ast
import re
import time
from pathlib import Path

from vizdask.config.campaign.load import CampaignFile
from vizdask.planning.following.watch import QUIET_S, CaseWatch
from vizdask.planning.renders.legends import legends_of

# Only the case could tell whether other signs, or a space between words, belong to a field's name.
_PLAIN = re.compile(r"(?!.*\w +\w)[\w .,()+*/<>=-]*")


def start_watching(source: CampaignFile) -> dict[Path, CaseWatch]:
    campaign = source.campaign
    if not (names := list(filter(None, campaign.named_cases().values()))):
        raise source.place().error("--follow needs a 'case'. Add the solver's folder.")
    _check_variables(source)
    if campaign.baseline and campaign.needs_baseline:
        names.append(campaign.baseline)
    chosen = campaign.parts or (), campaign.clouds()
    watches = {path: CaseWatch(path, *chosen) for path in map(source.resolve, names)}
    for watch in watches.values():
        watch.look()
    # A step that has just been written counts only at a later look, however slow the looks are.
    until, is_last = time.monotonic() + 1.5 * QUIET_S, False
    while not is_last and (busy := [w for w in watches.values() if w.is_being_written]):
        time.sleep(0.05)
        is_last = time.monotonic() >= until
        for watch in busy:
            watch.look()
    return watches


def _check_variables(source: CampaignFile) -> None:
    """As far as that needs no case."""
    for name, variable in source.campaign.variables.items():
        legends_of(source, name, name)
        if variable.expr and _PLAIN.fullmatch(text := " ".join(variable.expr.split())):
            try:
                ast.parse(re.sub(r"[A-Za-z_][\w.]*|\d[\w.]*", "a", text), mode="eval")
            except (SyntaxError, RecursionError, MemoryError):
                raise source.place("variables", name, "expr").error(
                    f"the formula of '{name}': '{text}' is not a formula. Check its brackets and "
                    "operators."
                ) from None
