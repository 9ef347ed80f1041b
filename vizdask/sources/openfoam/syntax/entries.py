"""A file's entries, with macros and includes filled in. Nothing in a file is ever run."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from vizdask.errors import InputError
from vizdask.sources.openfoam.syntax import includes
from vizdask.sources.openfoam.syntax.files import File, open_foam
from vizdask.sources.openfoam.syntax.lists import NumberList
from vizdask.sources.openfoam.syntax.parser import WIDTHS, Parser
from vizdask.sources.openfoam.syntax.scopes import Dictionary, Unknown, fits

_MOST_DEPTH = 40
_MOST_INCLUDES = 100
_MOST_WORDS = 500_000  # outside lists of numbers
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_BRACKETS = frozenset("(){}[]")
_SPECIAL = _BRACKETS | {"", "L", "$", "#"}  # any other start makes a plain word
_MODES = {"#default": "protect", "#overwrite": "overwrite", "#merge": "merge"}
_MODES |= {"#warn": "protect", "#error": "merge"}
# The part of OpenFOAM's caseDicts/setConstraintTypes that bears on values.
_CONSTRAINTS = ("symmetry", "symmetryPlane")


class EntryReader(ExitStack):
    """Included files stay open until it is left, since their lists are decoded late."""

    def __init__(self, parser: Parser, case: Path) -> None:
        super().__init__()
        self.included: list[Path] = []
        self.functions: dict[str, bool] = {}  # after #includeFunc; True without arguments or #if
        self._parser, self._case = parser, case
        self._chain = [parser.content.path]
        self._words, self._conditions, self._mode = 0, 0, "merge"

    def read(self, closer: str = "", until: str | None = None) -> Dictionary:
        """Entries up to `closer` ("" is the file's end), or through the key `until`."""
        entries = Dictionary()
        self._fill(entries, closer, 0, until)
        return entries

    def _fill(self, scope: Dictionary, closer: str, depth: int, until: str | None = None) -> None:
        has_values = False
        while until not in scope and (key := self._token(depth)) != closer:
            if not key or (key in _BRACKETS and key != "("):
                raise self._unexpected(key)
            if key.startswith("#"):
                self._directive(key, scope, depth)
            elif key.startswith("$") and self._parser.peek() != "{":
                self._splice(scope.resolve(key), scope, depth)
            elif key != ";":
                self._entry(key, scope, depth, self._mode)
                if key == "value" and any(isinstance(v, NumberList) for v in scope.get(key, ())):
                    if has_values:  # else a patch would show the values of the next one
                        raise self._parser.damaged("one patch has two lists of values")
                    has_values = True

    def _entry(self, key: str, scope: Dictionary, depth: int, mode: str) -> None:
        names = [key]
        if key == "(" or key.startswith("$"):  # several keys at once, or one that a macro gives
            names = self._items(")", scope, depth + 1) if key == "(" else scope.resolve(key)
            if isinstance(names, Dictionary) or not all(isinstance(name, str) for name in names):
                scope.add_gap(Unknown(f"the key {key[:80]} cannot be worked out"))
                names = []
        value: Any
        first = self._token(depth)
        if first == "{":
            value = Dictionary(scope)
            is_new = len(names) == 1 and names[0] not in scope and not self._conditions
            if is_new:
                scope[names[0]] = value  # its own macros may name it
            self._fill(value, "}", depth + 1)
            if is_new:
                return
        else:
            value = self._items(";", scope, depth, first)
            if len(value) == 1 and isinstance(value[0], Dictionary):
                value = value[0]
        for name in names:
            self._set(scope, name, value, depth, mode)

    def _set(self, scope: Dictionary, key: str, value: Any, depth: int, mode: str) -> None:
        self._spend(depth)
        if mode == "protect" and key in scope:
            return
        scope.doubted.discard(key)
        if self._conditions:
            scope[key] = [Unknown("#if is code, which is never run")]
        elif isinstance(value, Dictionary):
            if mode == "overwrite" or not isinstance(scope.get(key), Dictionary):
                scope[key] = Dictionary(scope)
            self._splice(value, scope[key], depth + 1)
        else:
            scope[key] = value

    def _splice(self, entries: Any, scope: Dictionary, depth: int) -> None:
        if not isinstance(entries, Dictionary):
            unknown = entries[0] if entries and isinstance(entries[0], Unknown) else None
            scope.add_gap(unknown or Unknown("a macro stands where entries should"))
            return
        if entries.gap:
            scope.add_gap(entries.gap)
        for key, value in list(entries.items()):
            self._set(scope, key, value, depth, "merge")

    def _directive(self, name: str, scope: Dictionary, depth: int) -> None:
        parser = self._parser
        if name in includes.DIRECTIVES:
            argument = parser.token()
            if argument.strip('"').endswith("caseDicts/setConstraintTypes"):
                for kind in _CONSTRAINTS:
                    self._set(scope, kind, Dictionary.of_type(kind), depth, self._mode)
                return
            with self._inside(name, argument, scope) as found:
                if isinstance(found, Unknown):
                    scope.add_gap(found)
                elif found:
                    self._fill(scope, "", depth + 1)
        elif name == "#includeFunc":
            function, bracket, _ = self._token(depth).partition("(")
            is_plain = not (self._skip_arguments(depth) or bracket or self._conditions)
            self.functions[function] = is_plain or self.functions.get(function, False)
        elif name == "#inputMode":
            self._mode = _MODES.get("#" + parser.token().replace("protect", "warn"), "merge")
        elif name in _MODES:
            self._entry(self._token(depth), scope, depth, _MODES[name])
        elif name == "#remove":
            token = parser.token()
            keys = self._items(")", scope, depth + 1) if token == "(" else [token]
            for key in list(scope):
                self._spend(depth, len(keys))
                if any(isinstance(each, str) and fits(each, key) for each in keys):
                    scope[key] = [Unknown("#if is code, which is never run")]
                    if not self._conditions:
                        del scope[key]
        elif name in ("#if", "#ifeq", "#ifEq", "#elif", "#else", "#endif"):
            opened = name.startswith("#if") - (name == "#endif")
            self._conditions = max(0, self._conditions + opened)
            if name not in ("#else", "#endif"):
                parser.skip_line()
        else:
            self._item(self._token(depth), scope, depth)
            scope.add_gap(Unknown(f"{name[:40]} is never run"))

    def _skip_arguments(self, depth: int) -> bool:
        """Returns whether there were any."""
        brackets = int(has_some := self._parser.skips("("))
        while brackets:
            if not (token := self._token(depth)):
                raise self._unexpected(token)
            brackets += (token == "(") - (token == ")")
        return has_some

    @contextmanager
    def _inside(self, directive: str, name: str, scope: Dictionary) -> Iterator[object]:
        """Reads from the included file for a while, if it is found."""
        outer = self._parser
        found = includes.locate(directive, name, scope, outer.content.path.parent, self._case)
        if not isinstance(found, Path):
            yield found
            return
        if any(found.samefile(path) for path in self._chain):
            raise self._refusal(f"{found} includes itself. Remove that {directive}.")
        if len(self.included) == _MOST_INCLUDES:
            raise self._refusal(f"it includes over {_MOST_INCLUDES} files. Include fewer.")
        self.included.append(found)
        self._chain.append(found)
        self._parser = self.enter_context(open_foam(File(found, self._case), header={}))
        yield found
        self._chain.pop()
        self._parser = outer

    def _items(self, closer: str, scope: Dictionary, depth: int, first: str = "") -> list[Any]:
        items: list[Any] = []
        token = first or self._token(depth)
        while token != closer:
            if token[:1] not in _SPECIAL:
                items.append(token)
            elif token.startswith("List<") and token[5:-1] in WIDTHS:
                items.append(self._numbers(token[5:-1], scope))
            elif token.startswith("$"):
                value = scope.resolve(token)
                self._weigh(value, depth)
                items += [value] if isinstance(value, Dictionary) else value
            elif token in includes.DIRECTIVES:
                with self._inside(token, self._parser.token(), scope) as found:
                    inner = (
                        self._items("", scope, depth + 1) if isinstance(found, Path) else [found]
                    )
                    items += [item for item in inner if item not in (None, ";")]
            else:
                items.append(self._item(token, scope, depth))
            token = self._token(depth)
        return items

    def _numbers(self, kind: str, scope: Dictionary) -> Any:
        if self._parser.peek() not in includes.DIRECTIVES:
            return self._parser.numbers(kind)
        with self._inside(self._parser.token(), self._parser.token(), scope) as found:
            return self._parser.numbers(kind) if isinstance(found, Path) else found

    def _item(self, token: str, scope: Dictionary, depth: int) -> Any:
        if token in _CLOSERS:
            items = self._items(_CLOSERS[token], scope, depth + 1)
            return tuple(items) if token == "[" else items
        if not token or token in _BRACKETS:
            raise self._unexpected(token)
        if token.startswith("#"):
            return Unknown(f"{token.split()[0][:40]} is code, which is never run")
        return token

    def _token(self, depth: int) -> str:
        self._words += 1
        if depth > _MOST_DEPTH or self._words > _MOST_WORDS:  # a call for each word would be slow
            self._spend(depth)
        return self._parser.token()

    def _weigh(self, value: Any, depth: int) -> None:
        """Counts a macro's value as if it were written out."""
        self._spend(depth)
        if isinstance(value, list | tuple):
            for item in value:
                self._weigh(item, depth + 1)

    def _spend(self, depth: int, words: int = 1) -> None:
        self._words += words
        if depth > _MOST_DEPTH:
            raise self._refusal(f"it is nested over {_MOST_DEPTH} deep. Restore or simplify it.")
        if self._words > _MOST_WORDS:
            raise self._refusal(
                f"it has over {_MOST_WORDS:,} words once its macros are filled in. Simplify it."
            )

    def _refusal(self, message: str) -> InputError:
        return self._parser.content.place(self._parser.position).error(message)

    def _unexpected(self, token: str) -> InputError:
        return self._parser.damaged(f"unexpected '{token}'" if token else "the file ends too early")
