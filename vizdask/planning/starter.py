"""A first campaign for a result: it runs as it is, and its comments show what else there is."""

import json
import os
import re
from pathlib import Path

from vizdask.config.campaign.load import DEFAULT_NAME
from vizdask.config.campaign.schema import Campaign
from vizdask.config.jsonschema import json_schema
from vizdask.errors import Place
from vizdask.planning.cases.inputs import Inputs, describe_steps, open_inputs
from vizdask.planning.defaults import bare_campaign, default_variables, default_view
from vizdask.planning.graph import Graph
from vizdask.sources.remarks import remarks_to
from vizdask.store.manifest import Manifest
from vizdask.store.ownership import what_was_set_aside, write_text
from vizdask.store.paths import OutputFolder

SCHEMA_NAME = "vizdask.schema.json"

_MOST_PATCHES_NAMED = 12


def write_starter(case: Path, folder: Path, force: bool) -> str:
    """Returns what to tell the user."""
    path, notes, here = folder / DEFAULT_NAME, list[str](), OutputFolder(folder)
    if path.exists() and not force:
        raise Place(path).error("it exists already. Move it away, or have --force do that.")
    with remarks_to(notes.append):
        graph = Graph(here, force=False, following=None)
        (inputs,) = open_inputs(bare_campaign(case.expanduser()), Manifest.empty(), graph)
        text = _campaign(os.fspath(case), inputs, default_variables(inputs, notes))
    try:
        for target, content in ((folder / SCHEMA_NAME, json_schema(Campaign)), (path, text)):
            write_text(target, content + "\n", here)
    except OSError as error:
        raise Place(path).error(
            f"cannot be written: {error.strerror}. Go to another folder."
        ) from None
    notes += filter(None, [what_was_set_aside(here)])
    said = [f"Note: {note}" for note in dict.fromkeys(notes)]
    return "\n".join([*said, f"Wrote {path}. Next: 'vizdask preview', then 'vizdask run'."])


def _campaign(case: str, inputs: Inputs, variables: dict[str, str]) -> str:
    steps, result = inputs.steps, inputs.case.source
    assert result
    infos = {name: inputs.case.info(field, steps) for name, field in variables.items()}
    vectors = [name for name, info in infos.items() if info and info.components in (2, 3)]
    scalars = [name for name, info in infos.items() if info and info.components == 1]
    scalar = "p" if "p" in scalars else [*scalars, *variables][0]
    vector = "U" if "U" in vectors else next(iter(vectors), None)
    patches = sorted({patch.name for patch in result.patches()})
    name, view = default_view(inputs)
    lines = [
        f"# yaml-language-server: $schema={SCHEMA_NAME}",
        f"# {_comment(result.layout)}, {describe_steps(steps)}.",
        "# Paths are relative to this file. Remove a '#' to use its line.",
        f"case: {_text(case)}",
        "# baseline: ../other-run     # for deltas and comparisons",
        f"# times: {{from: {steps[0].time!r}, to: {steps[-1].time!r}, every: 2}}",
        "size: [1920, 1080]",
        f"formats: [mp4{', png' * (len(steps) == 1)}]    # any of mp4, png and npy",
        "",
        "# Each variable is drawn on each view. Without a range, its extremes are found.",
        "variables:",
        *(
            f"  {_text(key)}: {{{'' if key == field else 'field: ' + _text(field)}}}"
            for key, field in variables.items()
        ),
        f"  # banded: {{field: {_text(variables[scalar])}, range: [0, 1], cmap: turbo, bands: 10}}",
        f"  # average: {{mean: {_text(scalar)}}}    # a still; also rms, std, min and max",
        f"  # change: {{delta: {_text(scalar)}}}    # case minus baseline; also compare",
    ]
    if vector:
        term = variables[vector] if variables[vector].isidentifier() else f"`{variables[vector]}`"
        lines += [
            f"  # along: {{expr: {_text(term + '.x')}, label: Along x}}    # any formula",
            f"  # streaks: {{lic: {_text(vector)}}}",
        ]
    lines += ["", "views:", f"  {name}: {_flow(view)}"]
    if patches and name != "surface":
        more = ", …" if len(patches) > _MOST_PATCHES_NAMED else ""
        lines += [
            f"  # Patches: {_comment(', '.join(patches[:_MOST_PATCHES_NAMED]))}{more}",
            f"  # skin: {{surface: [{_text(patches[0])}], camera: iso}}",
        ]
    return "\n".join([*lines, f"  # level: {{iso: {{{_text(scalar)}: 0}}}}"])


def _flow(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_flow(item)}" for key, item in value.items()) + "}"
    return _text(value) if isinstance(value, str) else repr(value)


def _text(text: str) -> str:
    """As a YAML scalar."""
    is_plain = re.fullmatch(r"[\w./][\w./-]*", text) and text.lower() != "null"
    return text if is_plain else json.dumps(text, ensure_ascii=not text.isprintable())


def _comment(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)
