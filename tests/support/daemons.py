"""What the private batch systems share."""

import shutil


class Daemons:
    """A context manager. A subclass has `folder`, `clear`, `_start` and `_stop_daemons`."""

    def __enter__(self):
        try:
            self._start()
        except BaseException:
            self._stop_daemons()
            raise
        return self

    def __exit__(self, *_):
        try:
            self.clear()  # jobs would outlive their daemon
        finally:
            self._stop_daemons()
        shutil.rmtree(self.folder)
