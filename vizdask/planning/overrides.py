"""One campaign file for many runs: `--case` and `--baseline`, and the folder of each case."""

from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

from vizdask._util.files import fingerprint
from vizdask.config.campaign.cases import Case
from vizdask.config.campaign.load import OUR_NAMES, CampaignFile, campaign_in
from vizdask.config.paths import with_home
from vizdask.config.validation import file_name_for
from vizdask.config.yamlfile import Document
from vizdask.planning.defaults import find_campaign


def campaign_with(
    campaign: Path | Document, case: Path | None, baseline: Path | None, output: Path | None
) -> CampaignFile:
    """The paths are relative to the current folder."""
    given = {"case": case, "cases": case, "baseline": baseline, "output": output}
    ignored, update = [key for key, path in given.items() if path], dict[str, Any]()
    if isinstance(campaign, Document):
        source = campaign_in(deepcopy(campaign), ignored)
    else:
        source = find_campaign(campaign, ignored)
    if baseline:
        update["given_baseline"] = Case(case=str(with_home(baseline).resolve()))
    if case:
        if source.is_bare:
            raise source.place().error("this is a result, but --case needs a campaign. Name one.")
        case = with_home(case).resolve()  # a link such as runs/latest is another case each night
        update |= {"case": str(case), "output": str(folder_of_case(source, case))}
        update["name"] = source.campaign.name or case.name
    updated = source.campaign.model_copy(update=update)
    return replace(source, campaign=updated, is_case_given=case is not None)


def folder_of_case(source: CampaignFile, case: Path) -> Path:
    """Inside the campaign's output. It follows from the path alone, so no two cases share one."""
    root = source.resolve(source.campaign.output)
    parts = case.relative_to(source.folder).parts if case.is_relative_to(source.folder) else ()
    taken = {*OUR_NAMES, *(source.campaign.views or ("mid", "surface"))}
    is_plain = parts and parts[0] not in taken and all(file_name_for(p) == p for p in parts)
    if is_plain and root != source.folder:  # else it would be the case itself
        return root.joinpath(*parts)
    return root / f"{file_name_for(case.name)}-{fingerprint(parts or case)[:8]}"
