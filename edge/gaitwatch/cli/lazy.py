"""Groups of commands, each imported only when it is run or its help is shown."""

from collections.abc import Iterator, Mapping
from pkgutil import resolve_name
from typing import Any

import typer
from typer.core import TyperGroup


def lazy_app(places: Mapping[str, str], **options: Any) -> typer.Typer:
    """`places` gives each command's function, or group, as "module:name" within this package."""

    class Group(TyperGroup):
        def __init__(self, **settings: Any) -> None:
            super().__init__(**settings)
            self.commands = _Commands(places)  # type: ignore[assignment]

    return typer.Typer(cls=Group, no_args_is_help=True, rich_markup_mode=None, **options)


class _Commands(Mapping[str, Any]):
    def __init__(self, places: Mapping[str, str]) -> None:
        self._places = places

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, name: str) -> Any:
        found = resolve_name(f"{__package__}.{self._places[name]}")
        holder = typer.Typer(rich_markup_mode=None)
        if isinstance(found, typer.Typer):
            holder.add_typer(found, name=name)
        else:
            holder.command(name)(found)
        return typer.main.get_group(holder).commands[name]
