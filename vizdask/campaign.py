"""A campaign that is written in Python."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from typing import Any

from vizdask.config.campaign.load import campaign_in
from vizdask.config.python_values import document_of, plain_values


class Campaign(Mapping[str, Any]):
    """The keys of a campaign file, checked as far as that needs no case. Raises `InputError`.

    As with `dict`, keywords add to or replace the keys of a mapping: `Campaign(other, fps=30)`.
    It keeps a copy of the values, so that it cannot change.
    """

    def __init__(self, keys: Mapping[str, Any] | None = None, /, **more: Any) -> None:
        self._keys: dict[str, Any] = plain_values({**(keys or {}), **more}, document_of({}))
        campaign_in(document_of(self._keys))

    def __getitem__(self, key: str) -> Any:
        return deepcopy(self._keys[key])

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)

    def __repr__(self) -> str:
        return f"vizdask.Campaign({self._keys!r})"
