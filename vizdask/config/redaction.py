"""Keeping a profile's `setup`, and whatever else may hold a key, out of what is passed on."""

import os
import re
import shlex
from collections.abc import Iterable
from typing import Any

LEFT_OUT = "(left out)"
_EXPORTS = re.compile(r"(--export|-v|-env)\b")  # the directives that set variables
_ASSIGNED = re.compile(r"""(?:\w=|setenv\s+\w+\s+)(?="([^"]*)"|'([^']*)'|([^\s;"']+))""")
_KEY_LIKE = re.compile(r"\d|[a-z].*[A-Z]|[A-Z].*[a-z]")
_LOADS = re.compile(r"(module|ml|spack|conda|source|\.) [^;&|=]*")
_LOG_LINE = re.compile(r"^  \| .*", re.MULTILINE)
_SHORTEST_KEY = 6


class Redactor:
    """Takes a run's events in order. It learns what to leave out from the profiles in the first."""

    def __init__(self, profiles: Iterable[str] = ()) -> None:
        """`profiles` are texts, for where there is no such event."""
        self._setups: list[str] = []
        self._words: list[str] = []
        for text in filter(None, profiles):
            self._profile(text)

    def __call__(self, event: dict[str, Any]) -> dict[str, Any]:
        if event["event"] == "run_started":
            return self._start(event)
        return event | {
            key: self.message(event[key]) for key in ("why", "message") if event.get(key)
        }

    def message(self, text: str) -> str:
        """Only the lines that it quotes from a log are changed."""
        return _LOG_LINE.sub(lambda line: self._text(line[0]), text)

    def _profile(self, text: str) -> str:
        """It is written anew, since its comments may hold keys too."""
        import yaml  # task processes import this module, and never get here

        data = self._section(yaml.load(text, yaml.BaseLoader), "")
        return re.sub(r"'([\w.]+)'", r"\1", yaml.safe_dump(data, sort_keys=False))

    def plan(self, plan: dict[str, Any]) -> dict[str, Any]:
        scripts = ((pool, pool["job_script"]) for pool in plan["pools"])
        pools = [pool | {"job_script": text and self._script(text)} for pool, text in scripts]
        return plan | {"pools": pools}

    def _start(self, event: dict[str, Any]) -> dict[str, Any]:
        provenance = event.get("provenance", {})
        files = {
            path: _without_notify(text)
            if path == event["plan"]["campaign"]
            else self._profile(text)
            for path, text in provenance.get("files", {}).items()
        }
        return event | {
            "plan": self.plan(event["plan"]),
            "provenance": provenance | {"files": files},
        }

    def _section(self, value: Any, key: str) -> Any:
        if isinstance(value, dict):
            return {name: self._section(item, name) for name, item in value.items()}
        if key == "setup" and value and value != LEFT_OUT:
            self._setups.append(value if isinstance(value, str) else "\n".join(value))
            self._learn(line.strip() for line in self._setups[-1].splitlines())
            return LEFT_OUT
        if isinstance(value, list):
            return [self._section(item, key) for item in value]
        is_argument = key in ("arguments", "container") and "=" in value
        if is_argument or (key == "directives" and _EXPORTS.match(value)):
            self._learn([value, shlex.quote(value)])
            return LEFT_OUT
        return value

    def _learn(self, texts: Iterable[str]) -> None:
        """A program may print a key without its line. Paths and modules explain faults."""
        for text in texts:
            values = ["".join(groups) for groups in _ASSIGNED.findall(text)]
            if not _LOADS.fullmatch(text):
                values += filter(_KEY_LIKE.search, re.findall(r"""[^\s;,"'=()|&]+""", text))
            words = [text, *(v for v in values if not v.startswith("$") and not _is_path(v))]
            self._words += [word for word in words if len(word) >= _SHORTEST_KEY]
        self._words.sort(key=len, reverse=True)

    def _script(self, script: str) -> str:
        for setup in sorted(self._setups, key=len, reverse=True):
            script = script.replace(f"\n{setup}\n", f"\n# setup {LEFT_OUT}\n")
        return self._text(script)

    def _text(self, text: str) -> str:
        for word in self._words:
            text = text.replace(word, LEFT_OUT)
        return text


def _without_notify(campaign: str) -> str:
    """Such a campaign is written anew, since its comments may hold an older key."""
    if "notify" not in campaign:
        return campaign
    import yaml

    root, changed = yaml.compose(campaign, yaml.SafeLoader), False
    holders: list[Any] = [root]
    for holder in holders:
        if isinstance(holder, yaml.SequenceNode):
            holders += holder.value
        for number, (key, value) in enumerate(holder.value if holder.id == "mapping" else ()):
            if key.tag.endswith(":merge"):
                holders.append(value)
            elif key.value == "notify" and not value.tag.endswith(":null"):
                # An empty value, so that the recorded campaign still runs.
                holder.value[number], changed = (key, yaml.compose("null")), True
    if not changed:
        return campaign
    return f"# notify {LEFT_OUT}\n{yaml.serialize(holders[0], allow_unicode=True, width=100)}"


def _is_path(text: str) -> bool:
    """A key in base64 may start with a slash too."""
    return text.startswith("/") and os.path.isdir("/" + text.split("/")[1])  # noqa: PTH112
