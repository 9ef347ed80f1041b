"""A run and its outputs in a notebook, as HTML that needs no widget, script or file."""

import base64
import io
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from html import escape
from pathlib import Path
from typing import Any

from rich.console import Console

from vizdask.config.units import counted
from vizdask.reporting.run_state import RunState
from vizdask.reporting.terminal.progress import TerminalDisplay
from vizdask.store.contents import Outputs
from vizdask.store.event_log import Event
from vizdask.store.paths import OutputFolder

_UPDATE_S = 0.5
_MOST_PICTURES, _MOST_FAILURES = 12, 5  # since the notebook's file holds them
_PLOT_SIZE = (640, 640)


def is_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return bool(ipython and hasattr(ipython.get_ipython(), "kernel"))


class NotebookDisplay(TerminalDisplay):
    """The terminal's words, and a bar that is updated in place."""

    def __init__(self, run_state: RunState) -> None:
        plain: Any = dict.fromkeys(
            ["force_jupyter", "force_terminal", "markup", "highlight"], False
        )
        super().__init__(Console(**plain, emoji=False, soft_wrap=True), run_state)
        self._handle: Any = None
        self._updated = 0.0

    def __call__(self, event: Event) -> None:
        super().__call__(event)
        plan = self._run_state.plan
        # On the cell's own thread, before the driver's begins.
        if event["event"] == "run_started" and (plan["tasks"]["to_run"] or plan["following"]):
            display = sys.modules["IPython.display"].display
            self._handle = display(self._as_bar(event), raw=True, display_id=True)
        if event["event"] == "run_ended" and self._handle:
            self._handle.update(self._as_bar(event), raw=True)

    def _show_progress(self, event: Event) -> None:
        if self._handle and event["time"] - self._updated > _UPDATE_S:
            self._updated = event["time"]
            self._handle.update(self._as_bar(event), raw=True)

    def _as_bar(self, event: Event) -> dict[str, str]:
        has_ended = event["event"] == "run_ended"
        line = f"{event['state'].capitalize()}." if has_ended else self._line(event["time"])
        bar = f'<progress value="{self._run_state.fraction:.3f}"></progress>'
        return {"text/html": f"{bar} {escape(line)}", "text/plain": line}


def outputs_as_html(
    folder: OutputFolder, outputs: Outputs, state: str = "", failures: Sequence[str] = ()
) -> str:
    verdict = f"<b>{escape(state.capitalize())}.</b> " * bool(state)
    parts = [f"<p>{verdict}The outputs are in <code>{escape(str(folder.root))}</code>.</p>"]
    parts += [f"<pre>{escape(failure)}</pre>" for failure in failures[:_MOST_FAILURES]]
    sources = list(dict.fromkeys(_pictured(outputs)))
    for source in sources[:_MOST_PICTURES]:
        if picture := _picture(source):
            name = escape(str(source.relative_to(folder.root)))
            parts.append(
                '<figure style="display: inline-block; margin: 4px; max-width: 480px">'
                f'<img alt="{name}" style="max-width: 100%" src="data:image/jpeg;base64,'
                f'{base64.b64encode(picture).decode()}"><figcaption>{name}</figcaption></figure>'
            )
    if (more := len(sources) - _MOST_PICTURES) > 0:
        parts.append(f"<p>The gallery, index.html, has {counted(more, 'more picture')}.</p>")
    return f"<div>{''.join(parts)}</div>"


def _pictured(outputs: Outputs) -> Iterator[Path]:
    """For each output: its movie, its folder of frames or its first picture."""
    for views in outputs.values():
        for paths in (paths for variables in views.values() for paths in variables.values()):
            yield from [p for p in paths if p.suffix in (".mp4", ".png") or p.is_dir()][:1]


def _picture(source: Path) -> bytes | None:
    from PIL import Image  # a run that shows nothing needs neither

    from vizdask.reporting.web.posters import small_jpeg

    if source.is_dir():
        last = max(source.glob("[0-9]*.png"), default=None)
        return small_jpeg(last) if last else None
    if source.suffix == ".mp4":
        return small_jpeg(source)
    with suppress(OSError, Image.DecompressionBombError), Image.open(source) as image:
        image.thumbnail(_PLOT_SIZE)
        image.convert("RGB").save(encoded := io.BytesIO(), "JPEG", quality=90)
        return encoded.getvalue()
    return None
