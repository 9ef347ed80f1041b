"""A first campaign for a result: it runs as it is, and its comments say what was guessed.

`gather` reads the case into `Facts`. `stream`, `body` and `mirror` guess from those alone, `deck`
makes entries of the guesses, and `text` writes them as YAML.
"""

from pathlib import Path

from vizdask.config.campaign.load import DEFAULT_NAME
from vizdask.config.campaign.schema import Campaign
from vizdask.config.jsonschema import json_schema
from vizdask.errors import Place
from vizdask.planning.starter.deck import deck_for
from vizdask.planning.starter.gather import gather
from vizdask.planning.starter.text import as_yaml
from vizdask.sources.remarks import remarks_to
from vizdask.store.ownership import what_was_set_aside, write_text
from vizdask.store.paths import OutputFolder

SCHEMA_NAME = "vizdask.schema.json"


def write_starter(case: Path, folder: Path, force: bool) -> str:
    """Returns what to tell the user."""
    path, notes, here = folder / DEFAULT_NAME, list[str](), OutputFolder(folder)
    if path.exists() and not force:
        raise Place(path).error("it exists already. Move it away, or have --force do that.")
    with remarks_to(notes.append):
        facts = gather(case, here, notes)
    text = f"# yaml-language-server: $schema={SCHEMA_NAME}\n{as_yaml(deck_for(facts))}"
    try:
        for target, content in ((folder / SCHEMA_NAME, json_schema(Campaign)), (path, text)):
            write_text(target, content + "\n", here)
    except OSError as error:
        raise Place(path).error(
            f"cannot be written: {error.strerror}. Go to another folder."
        ) from None
    notes += filter(None, [what_was_set_aside(here)])
    if doubtful := [history.name for history in facts.histories if history.is_doubtful]:
        notes.append(
            f"It is not certain that the solver will write {', '.join(doubtful)}. "
            "To plot such a history, remove the '#' before its view."
        )
    said = [f"Note: {note}" for note in dict.fromkeys(notes)]
    check = "check its guesses, then " * ("# Guessed" in text)
    run = "start the solver and 'vizdask run --follow'" if facts.is_unstarted else "'vizdask run'"
    return "\n".join([*said, f"Wrote {path}. Next: {check}'vizdask preview', then {run}."])
