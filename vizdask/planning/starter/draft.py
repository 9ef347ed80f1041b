"""A campaign while it is put together."""

from dataclasses import dataclass, field

from vizdask.planning.starter.facts import Facts
from vizdask.planning.starter.text import Entry


@dataclass
class Draft:
    facts: Facts
    constants: list[Entry] = field(default_factory=list)
    variables: dict[str, Entry] = field(default_factory=dict)
    views: dict[str, Entry] = field(default_factory=dict)

    def constant(self, name: str, value: float, comment: str) -> str:
        """Returns its name, which is another if a field has that one. So do the others."""
        name = self._unused(name)
        self.constants.append(Entry(name, value, comment))
        return name

    def variable(self, name: str, value: object, comment: str = "", offered: bool = False) -> str:
        name = self._unused(name)
        self.variables[name] = Entry(name, value, comment, offered)
        return name

    def style(self, key: str, comment: str = "", **keys: object) -> None:
        """Of the variable that shows a field as it is."""
        name = self.facts.fields[key].name
        self.variables[key] = Entry(key, ({} if name == key else {"field": name}) | keys, comment)

    def view(self, name: str, value: object, comment: str = "", offered: bool = False) -> None:
        while name.casefold() in map(str.casefold, self.views):
            name += "_"
        self.views[name] = Entry(name, value, comment, offered)

    def _unused(self, name: str) -> str:
        while name.casefold() in map(str.casefold, [*self.variables, *self.facts.fields]):
            name += "_"
        return name
