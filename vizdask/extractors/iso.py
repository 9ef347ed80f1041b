"""Where a quantity has a level. `tasks/contour.py` builds it."""

from vizdask.config.campaign.view import View


def title(view: View) -> str:
    levels = (view.iso or {}).items()
    return "iso-surface " + "".join(f"{name} = {level:g}" for name, level in levels)
