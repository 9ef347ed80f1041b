"""The words of Tecplot's text form: records, their parameters, and where their numbers lie."""

import mmap
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from vizdask.sources.vtk.formats.solver_text import damaged_at, name_in

_RECORD = re.compile(
    rb"(?i)(?:(title|variables|filetype)\s*=|(variables(?=\s*\")"
    rb"|zone|text|geometry|customlabels|datasetauxdata|varauxdata)\b(?!\s*=))"
)
_GAP = re.compile(rb"(?:\xef\xbb\xbf|[\s,\0\x1a]++|#[^\n]*+)*+")
_QUOTED = rb"\"(?:[^\"\\]++|\\\"(?![ \t\r]*\n)|\\\\?)*+\"|'[^'\n]*+'"
_PARAMETER = re.compile(
    rb"(?i)((?:auxdata\s+)?[a-z_][\w.]*+)[\s,]*+=\s*+("
    + _QUOTED
    + rb"|\([^()]*+\)|\[[^\[\]]*+\]|\d++(?=[a-z]++\s*=)|[^\s,]*+)"
)
_WORD = re.compile(_QUOTED + rb"|(?:[^\s,\"(\[]|[ \t]*+[(\[][^()\[\]\n,\"]*+[)\]]|[(\[])++")
_NUMBER = re.compile(rb"(?i)[-+]?(?:\.?\d|nan\b|inf(?:inity)?\b)")
_NUMBERS = re.compile(rb"(?:[-+.\d\s,*eEdD]++|(?<=1\.)#\w++|#[^\n]*+|(?i:nan|infinity|inf))*+")


@dataclass
class Record:
    name: str
    offset: int
    words: list[str] = field(default_factory=list)  # those that are no parameter's value
    parameters: dict[str, str] = field(default_factory=dict)
    numbers: tuple[int, int] = (0, 0)


def records_of(path: Path, content: mmap.mmap) -> Iterator[Record]:
    """The numbers of each are found only after it has been yielded."""
    place = _after_gap(content, 0)
    while place < len(content):
        offset = place
        if start := _RECORD.match(content, place):
            name, place = (start[1] or start[2]).decode().lower(), start.end()
        else:
            name = ""
        record = Record(name, offset)
        place = _read_words(path, content, record, place)
        yield record
        record.numbers = place, _end_of_numbers(content, place)
        place = _after_gap(content, record.numbers[1])
        is_stray = place < len(content) and not _RECORD.match(content, place)
        if is_stray and name == "zone":
            word = content[max(place - 20, record.numbers[0]) : place + 20].splitlines()
            shown = next((line for line in word if content[place : place + 1] in line), b"")
            raise damaged_at(path, content, place, f"{name_in(shown)!r} is not all numbers")


def _after_gap(content: mmap.mmap, place: int) -> int:
    gap = _GAP.match(content, place)
    return gap.end() if gap else place


def _read_words(path: Path, content: mmap.mmap, record: Record, place: int) -> int:
    is_list = record.name in ("title", "variables", "filetype")
    while (start := _after_gap(content, place)) < len(content):
        is_first = is_list and not record.words and b"\n" not in content[place:start]
        if not is_first and (_RECORD.match(content, start) or _starts_data(content, start, place)):
            break
        if not is_list and (parameter := _PARAMETER.match(content, start)):
            if parameter[2][:1] == b'"' and not parameter[2][1:].endswith(b'"'):
                raise damaged_at(path, content, start, "a quotation has no end")
            record.parameters[parameter[1].decode().lower()] = _unquoted(parameter[2])
            place = parameter.end()
        elif word := _WORD.match(content, start):
            record.words.append(_unquoted(word[0]))
            place = word.end()
        else:
            raise damaged_at(path, content, start, "a quotation has no end")
    return start


def _starts_data(content: mmap.mmap, start: int, place: int) -> bool:
    """A number on a line with parameters or names is part of a title or name without quotes."""
    if not _NUMBER.match(content, start):
        return False
    rest = content[start : start + 200].partition(b"\n")[0]
    return b"\n" in content[place:start] or not re.search(rb"=|[a-df-zA-DF-Z]", rest)


def _unquoted(word: bytes) -> str:
    is_quoted = len(word) > 1 and word[0] == word[-1] and word[:1] in b"\"'"
    return name_in(word[1:-1].replace(b'\\"', b'"') if is_quoted else word)


def _end_of_numbers(content: mmap.mmap, start: int) -> int:
    numbers = _NUMBERS.match(content, start)
    end = numbers.end() if numbers else start
    is_record = end > start and _RECORD.match(content, end - 1)  # DATASETAUXDATA starts with a D
    return end - 1 if is_record else end
