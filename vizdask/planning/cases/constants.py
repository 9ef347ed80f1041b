"""Which constants apply to a case, and which to the baseline."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from vizdask.config.campaign.cases import Case
from vizdask.config.campaign.load import CampaignFile

Constants = dict[str, float]


def constants_of(source: CampaignFile, name: str) -> Constants:
    """A case that `--case` names has those that the campaign gives to its path."""
    campaign = source.campaign
    if campaign.cases:
        return campaign.constants | campaign.cases[name].constants
    if not (campaign.case and source.is_case_given):
        return campaign.constants
    listed = _entries_for(source, campaign.case, source.replaced)
    listed = listed or _entries_for(source, campaign.case, filter(None, [campaign.given_baseline]))
    return _agreed(source, listed, {}, "--case")


def baseline_constants(source: CampaignFile, same_cases: Sequence[str]) -> Constants:
    """`same_cases` are the names of the cases that turned out to be the baseline's result."""
    campaign = source.campaign
    if not (baseline := campaign.given_baseline):
        return campaign.constants
    cases = campaign.cases or {}
    listed = _entries_for(source, baseline.case, [*cases.values(), *source.replaced])
    listed += [cases[name] for name in same_cases if name in cases]
    return _agreed(source, listed, baseline.constants, "the baseline")


def names_of_constants(source: CampaignFile) -> set[str]:
    """Those that the campaign, or any case, has."""
    campaign = source.campaign
    holders = [campaign, *(campaign.cases or {}).values(), campaign.given_baseline]
    return {name for each in (*holders, *source.replaced) if each for name in each.constants}


def lacking(source: CampaignFile, constant: str, case: str | None) -> str:
    """That only other cases have this constant. `case` is a name, or None for the baseline."""
    if case is None:
        fix = f"'baseline: {{case: FOLDER, constants: {{{constant}: VALUE}}}}'"
        return f"the baseline has no constant '{constant}'. Write {fix}, or add it to 'constants'."
    who = f"the case '{case}'" if case else source.campaign.case
    own = " that case's 'constants', or to" * bool(case)
    return f"{who} has no constant '{constant}'. Add it to{own} the campaign's 'constants'."


def twin_name(source: CampaignFile, name: str) -> tuple[str, ...]:
    """Its name, if an earlier case is the same result with other constants."""
    cases = source.campaign.cases or {}
    same = _entries_for(source, cases[name].case, cases.values()) if cases else []
    return (name,) if same and same[0].constants != cases[name].constants else ()


def _entries_for(source: CampaignFile, path: str, entries: Iterable[Case]) -> list[Case]:
    wanted = _result(source.resolve(path))
    found = ((entry, _result(source.resolve(entry.case))) for entry in entries)
    return [entry for entry, own in found if own == wanted or fnmatchcase(str(wanted), str(own))]


def _result(path: Path) -> Path:
    return path.parent if path.suffix.lower() == ".foam" else path


def _agreed(source: CampaignFile, entries: Sequence[Case], own: Constants, who: str) -> Constants:
    common = source.campaign.constants
    first, *others = [common | entry.constants | own for entry in entries] or [common | own]
    for other in others:
        if differing := sorted({name for name, _ in first.items() ^ other.items()}):
            fix = "Run it without --case."
            if who != "--case":
                fix = f"Write 'baseline: {{case: FOLDER, constants: {{{differing[0]}: VALUE}}}}'."
            raise source.place("cases" if who == "--case" else "baseline").error(
                f"{who} is listed more than once, with different values of '{differing[0]}'. {fix}"
            )
    return first
