"""Fields' names: those that Python's parser would take apart, and what some of them tell."""

import keyword
import re
from collections.abc import Collection

_QUOTED = r"""`[^`]+`|"[^"]+"|'[^']+'"""


class AmbiguousNameError(ValueError):
    pass


def is_handed(field: str, components: int) -> bool:
    """Whether it changes sign in a mirror. Files do not say, so it goes by name."""
    starts = {1: ("helicity",), 3: ("vorticity", "curl")}.get(components, ())
    return field.lower().startswith(starts) and "Prime2Mean" not in field


def hide_names(text: str, known: Collection[str]) -> tuple[str, dict[str, str]]:
    """The formula with plain stand-ins for quoted and awkward names, and what each stands for."""
    awkward = sorted((name for name in known if _is_awkward(name) and name in text), key=len)
    bare = (rf"|(?<![\w.]){re.escape(name)}(?!\w)" for name in reversed(awkward))
    hidden: dict[str, str] = {}

    def hide(match: re.Match[str]) -> str:
        name = match[0] if match[0] in awkward else match[0][1:-1]
        terms = [term.strip() for term in re.split(r"[-+*/]", name)]
        if match[0] == name and len(terms) > 1 and all(t in known or t.isdigit() for t in terms):
            raise AmbiguousNameError(
                f"'{name}' is a name, and also a formula. Write `{name}` for the name, or put "
                "spaces about the sign."
            )
        hidden[stand_in := f"_name{len(hidden)}_"] = name
        return stand_in

    return re.sub(_QUOTED + "".join(bare), hide, text), hidden


def _is_awkward(name: str) -> bool:
    """Python also folds some letters, such as µ, into others."""
    is_plain = name.isidentifier() and name.isascii() and not keyword.iskeyword(name)
    return not is_plain and name[:1].isalpha()
