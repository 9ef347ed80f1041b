"""Messages that quote a program's output, made fit for a page."""

import re
from typing import NamedTuple

_CONTROL_SEQUENCE = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\)|\(B)?")
_QUOTE_MARK = re.compile(r"^  \| ?", re.MULTILINE)


class Message(NamedTuple):
    words: list[tuple[str, str | None]]  # each part, with the log that it names
    quoted: str  # such as the end of a log


def without_colours(text: str) -> str:
    return _CONTROL_SEQUENCE.sub("", text)


def parse_message(text: str, root: str) -> Message:
    """`root` is where the output folder was. Its logs are named from there, as it may move."""
    text = without_colours(text)
    start = found.start() if (found := _QUOTE_MARK.search(text)) else len(text)
    parts = re.split(rf"{re.escape(root)}/(\.vizdask/logs/[^\s/]+\.log)", text[:start].rstrip())
    words = [(part, part if index % 2 else None) for index, part in enumerate(parts)]
    return Message(words, _QUOTE_MARK.sub("", text[start:]))
