"""`gaitwatch gallery settings`."""

from pathlib import Path
from typing import Annotated

import typer

from gaitwatch.cli.common import ConfigFile, MaybeGalleryFolder
from gaitwatch.cli.opening import open_gallery, publish_again
from gaitwatch.config import load_shared
from gaitwatch.service import hosting
from gaitwatch.service.shared_settings import set_shared
from gaitwatch.sync.bundle import EVERYONE
from gaitwatch.sync.host import Host, Scope
from gaitwatch.types import GaitwatchError


def settings(
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE.toml]", help="With none, print what is set.")
    ] = None,
    folder: MaybeGalleryFolder = None,
    site: Annotated[
        str | None, typer.Option(help="A named site; by default, the boxes that have none.")
    ] = None,
    box: Annotated[str | None, typer.Option(help="One box, over what its site has.")] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Take them away again.")] = False,
    config: ConfigFile = None,
) -> None:
    """Give a site or a box its rules, time zone, zones and thresholds. A box's own file wins."""
    if site is not None and box is not None:
        raise GaitwatchError("give either --site or --box")
    if file and clear:
        raise GaitwatchError("give either a file or --clear")
    text = load_shared(file) if file else ""
    host = Host(open_gallery(folder, config))
    hosting.required_outlet(host)
    scope = Scope("box", box) if box is not None else Scope("site", site or EVERYONE)
    if not (file or clear):
        print(host.read().settings_of(scope).rstrip() or f"# Nothing is set for {scope}.")
        return
    set_shared(host, scope, text)
    print(f"{'Cleared' if clear else 'Saved'} the settings of {scope}.")
    publish_again(host.gallery)
