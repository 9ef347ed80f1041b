"""`{variable}` and its like, in the arguments of commands and ParaView scripts."""

import difflib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from vizdask.config.campaign.load import CampaignFile
from vizdask.errors import Place

_PLACEHOLDER = re.compile(r"\{(\w+|constants\.[^{}]+)\}")
_OF_COMMANDS = ("variable", "view", "case", "baseline", "output", "times")
_OF_NOTIFY = ("name", "state", "output", "report")
_OF_SCRIPTS = (
    *("case", "case_file", "case_type", "variable", "output"),
    *("job", "times", "positions", "size"),
)


def fill_in(text: str, values: Mapping[str, str]) -> str:
    """Other braces stay, since they may be the program's own."""
    return _PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), text)


def uses(name: str, texts: Iterable[str]) -> bool:
    return any(f"{{{name}}}" in text for text in texts)


def constants_in(texts: Iterable[str]) -> list[str]:
    """The names in each `{constants.NAME}`."""
    words = (word for text in texts for word in _PLACEHOLDER.findall(text))
    return [word.partition(".")[2] for word in words if "." in word]


def misspelt_placeholders(source: CampaignFile) -> Iterator[str]:
    for name, view in source.campaign.views.items():
        script = view.paraview.arguments if view.paraview else ()
        known = _OF_SCRIPTS if view.paraview else _OF_COMMANDS
        texts = [*(view.command or script), *(view.inputs or ())]
        yield from _misspelt(source.place("views", name, view.kind), texts, known)
    yield from _misspelt(source.place("notify"), source.campaign.notify or (), _OF_NOTIFY)


def _misspelt(place: Place, texts: Sequence[str], known: Sequence[str]) -> Iterator[str]:
    words = re.findall(
        r"(?<!\$)\{(\w+)\}", " ".join(texts)
    )  # after a dollar sign it is the shell's
    for word in dict.fromkeys(word for word in words if word not in known):
        for nearest in difflib.get_close_matches(word.lower(), known, n=1, cutoff=0.7):
            yield (
                f"{place}: {{{word}}} is not filled in, and is passed on as it stands. "
                f"Did you mean {{{nearest}}}?"
            )
