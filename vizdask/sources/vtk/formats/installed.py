"""The formats that installed packages add."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from vizdask._util.plugins import SOURCES, Plugin, find_plugin, names_in
from vizdask.errors import DamagedFileError, InputError, PluginError
from vizdask.plugins import Reader
from vizdask.sources.vtk.file_format import (
    Blocks,
    DataFile,
    Fields,
    Format,
    Timeline,
    blocks_of,
    check_present,
)


def installed_ending(name: str) -> str | None:
    """The longest that a package reads, of those that this file's name has."""
    endings = (each for each in names_in(SOURCES) if name.lower().endswith(f".{each.lower()}"))
    return max(endings, key=len, default=None)


def installed_format(name: str) -> Format | None:
    plugin = find_plugin(SOURCES, ending) if (ending := installed_ending(name)) else None
    return _format_of(plugin) if plugin else None


@cache
def _format_of(plugin: Plugin) -> Format:
    kind = plugin.load()
    if not (isinstance(kind, type) and issubclass(kind, Reader)):
        raise PluginError(f"{plugin} is no subclass of vizdask.Reader. Correct its entry point.")
    try:
        reader = kind()
    except Exception as error:
        raise PluginError(f"{plugin} cannot be made: {error!r}. Repair that package.") from error

    class OfPackage(_Installed):
        name = plugin.name.lower()
        title = f"{plugin.name} ({plugin.package})"
        has_times = type(reader).times is not Reader.times

    return OfPackage(plugin, reader)


class _Installed(Format):
    def __init__(self, plugin: Plugin, reader: Reader) -> None:
        self.plugin, self._reader = plugin, reader

    def read(self, data_file: DataFile, fields: Fields) -> Blocks:
        check_present(data_file.path)
        with self._blamed(data_file.path):
            found = self._reader.read(data_file.path, data_file.step)
        parts = found if isinstance(found, Mapping) else {"": found}
        for data in (data for data in parts.values() if not hasattr(data, "IsA")):
            raise PluginError(
                f"{data_file.path}: {self.plugin} gave a {type(data).__name__}. It must give a VTK "
                "data set, or a dict of them."
            )
        return [block for name, data in parts.items() for block in blocks_of(data, str(name))]

    def timeline(self, path: Path) -> Timeline:
        with self._blamed(path):
            times = tuple(map(float, self._reader.times(path)))
        return Timeline(times, self._reader.has_static_mesh)

    def files(self, data_file: DataFile, fields: Fields) -> list[Path]:
        with self._blamed(path := data_file.path):
            return [*(path.parent / other for other in self._reader.other_files(path)), path]

    @contextmanager
    def _blamed(self, path: Path) -> Iterator[None]:
        """A file that a reader fails on costs only its own step."""
        try:
            yield
        except MemoryError:
            raise
        except Exception as error:
            cause = str(error).rstrip(".") if isinstance(error, InputError) else repr(error)
            raise DamagedFileError(
                f"{path}: {self.plugin} failed: {cause}. {self.advice}"
            ) from error
