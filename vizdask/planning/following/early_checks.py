"""What can be checked of a campaign whose case has yet to be written."""

import ast
import re

from vizdask.config.campaign.load import CampaignFile
from vizdask.planning.renders.legends import legends_of

# Only the case could tell whether other signs, or a space between words, belong to a field's name.
_PLAIN = re.compile(r"(?!.*\w +\w)[\w .,()+*/<>=-]*")


def check_variables(source: CampaignFile) -> None:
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
