"""Makes a process see the folder in $NFS_FOLDER as the most forgetful NFS client could.

A name that another process makes stays absent until this one opens its folder again, and each task
starts as if on another node. Put it first on PYTHONPATH as `sitecustomize`.
"""

import errno
import os
import sys

ROOT = os.environ["NFS_FOLDER"] + "/"
_known, _stat, _lstat, _listdir = set(), os.stat, os.lstat, os.listdir


def _on_the_way(path):
    """The names below the root that lead to it."""
    path = "" if isinstance(path, int | None) else os.path.abspath(os.fsdecode(path))  # noqa: PTH100
    while path.startswith(ROOT):
        yield path
        path = path.rpartition("/")[0]


def _look_up(path):
    if not _known.issuperset(_on_the_way(path)):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), os.fspath(path))


def _open_folder(path):
    _look_up(path)
    if isinstance(path, str | os.PathLike) and f"{path}/".startswith(ROOT):
        _known.update(f"{path}/{name}" for name in _listdir(f"/{path}"))  # "//" escapes the hook


def _hear(event, details):
    if (event == "open" and details[2] & os.O_CREAT) or event == "os.mkdir":
        _known.update(_on_the_way(details[0]))
    elif event in ("os.rename", "os.symlink", "os.link"):
        _known.update(_on_the_way(details[1]))
    elif event in ("os.scandir", "os.listdir") or (event == "open" and details[2] & os.O_DIRECTORY):
        _open_folder(details[0])
    elif event == "open":
        _look_up(details[0])
    elif event == "pickle.find_class" and details[0].startswith("vizdask.tasks."):
        _known.clear()


os.stat = lambda path, **options: _look_up(path) or _stat(path, **options)
os.lstat = lambda path, **options: _look_up(path) or _lstat(path, **options)
sys.addaudithook(_hear)
