"""HTML from templates. Everything that is filled in is escaped."""

import functools
import os
import time
from decimal import Decimal
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2

from vizdask.config.units import counted, format_duration, format_memory

ABSENT = "not measured"


def render_page(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


def _figure(value: float) -> str:
    """To three digits or more, and never with an exponent."""
    return f"{value:,.0f}" if value >= 100 else f"{Decimal(f'{value:.3g}'):f}"


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        memory=lambda size: ABSENT if size is None else format_memory(size),
        duration=format_duration,
        counted=counted,
        percent=lambda part: ABSENT if part is None else f"{part:.0%}",
        figure=_figure,
        date=lambda moment: time.strftime("%Y-%m-%d %H:%M %Z", time.localtime(moment)),
        path=lambda name: quote(os.fsencode(name)),
    )
    return environment
