"""`gaitwatch gallery provision` and `revoke`."""

from pathlib import Path
from typing import Annotated

import typer

from gaitwatch.cli.common import BoxName, ConfigFile, MaybeGalleryFolder
from gaitwatch.cli.opening import find_gallery, open_gallery, publish_again
from gaitwatch.service import hosting, provisioning
from gaitwatch.service.provisioning import BLANK_CONFIG
from gaitwatch.sync.host import Host
from gaitwatch.system.text import counted


def provision(
    name: BoxName,
    folder: MaybeGalleryFolder = None,
    url: Annotated[
        str | None, typer.Option(help="Where the box finds the published files. It is remembered.")
    ] = None,
    site: Annotated[
        str | None, typer.Option(help="A named site, whose people alone the box gets.")
    ] = None,
    broker: Annotated[
        str | None, typer.Option(help="The broker as the box reaches it, if not as the host does.")
    ] = None,
    source: Annotated[str, typer.Option(help="The box's camera.")] = "picamera:0",
    camera: Annotated[
        str, typer.Option(metavar="NAME", help="Its name, in topics, rules and zones.")
    ] = "camera",
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where its files go; ./BOX by default.")
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Give a box new keys, and keep its settings.")
    ] = False,
    config: ConfigFile = None,
) -> None:
    """Make what a new box needs: its config file, key and login, and lines for the broker."""
    host = Host(open_gallery(folder, config))
    made = provisioning.provision(
        host,
        name,
        url=url,
        site=site,
        broker=broker,
        source=source,
        camera=camera,
        out=out,
        replace=replace,
    )
    publish_again(host.gallery)
    print(
        f"Take {made.folder} to the box, install with `install.sh --settings {made.folder.name}`, "
        "and delete it: it holds the key."
    )
    if replace:
        print(
            f"Only the box's keys change. {BLANK_CONFIG} is used only if the box has no config "
            "file."
        )
        if made.has_new_settings:
            print(f"See that the box's [sync] and [mqtt] tables are as in {BLANK_CONFIG}.")
    if made.has_login:
        where = "in place of this box's old lines, " if replace else ""
        print(
            "Add its mosquitto.acl and mosquitto.passwd to the broker's acl_file and "
            f"password_file, {where}and reload it."
        )


def revoke(name: BoxName, folder: MaybeGalleryFolder = None, config: ConfigFile = None) -> None:
    """Cut a lost or stolen box off from every later bundle, and list whose data it held."""
    gallery = find_gallery(folder, config)  # a change that waits must not reach that box
    gallery.read()  # a mistyped path is named as such
    held = hosting.revoke(Host(gallery), name)
    people = [person for person, each in gallery.read().people.items() if each.key in held]
    print(f"{name} is revoked. It held the data of {counted(len(held), 'person')}:")
    for person in sorted(people):
        print(f"  {person}")
    if erased := len(held) - len(people):
        print(f"  and {erased} who {'has' if erased == 1 else 'have'} since been erased or merged")
    print("It also held anyone enrolled at it and not collected.")
    print(
        f"On the broker, remove its login, and what is retained under gaitwatch/{name} "
        "and for Home Assistant."
    )
    publish_again(gallery)
