"""`gaitwatch gallery`: the commands that only look."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from gaitwatch.cli import common
from gaitwatch.cli.common import ConfigFile, MaybeGalleryFolder, Person, show_table
from gaitwatch.cli.hosting import open_gallery
from gaitwatch.cli.reading import gallery_to_read
from gaitwatch.config import load_config
from gaitwatch.diagnostics import drawing
from gaitwatch.enrolment.summaries import ADVISED_CYCLES, advice, stored_passes, summary
from gaitwatch.gait.cycles import cycles_of
from gaitwatch.gait.segments import segments_of
from gaitwatch.gallery.records import Manifest, PersonRecord
from gaitwatch.gallery.store import Gallery
from gaitwatch.recognition.index import Index
from gaitwatch.enrolment.likeness import confusions
from gaitwatch.system import clock
from gaitwatch.system.text import counted

WARN_DAYS = 30
OLD_DAYS = 365


def expiry_warnings(manifest: Manifest) -> Iterator[str]:
    for person, record in sorted(manifest.people.items()):
        if (days := record.days_left(time.time())) is not None and days <= WARN_DAYS:
            yield f"{person} will be erased after {record.expires}; renew their consent with `gallery set --expires`"


def list_people(folder: MaybeGalleryFolder = None, config: ConfigFile = None) -> None:
    """List everyone who is enrolled."""
    gallery = gallery_to_read(folder, config)
    with gallery.reading() as manifest:
        gallery.verify(manifest)
    columns = ["person", "passes", "last enrolled", "name", "groups", "sites", "consent", "expires"]
    rows = [
        [
            person,
            str(len(record.passes)),
            max((stored.date for stored in record.passes), default="")[:10],
            record.display_name if record.display_name != person else "",
            ", ".join(record.groups),
            ", ".join(record.sites),
            str(record.consent_date or ""),
            str(record.expires or ""),
        ]
        for person, record in sorted(manifest.people.items())
    ]
    if rows:
        show_table(columns, rows, hide_empty=True)
    else:
        print("No one is enrolled.")
    for warning in expiry_warnings(manifest):
        common.complain(warning)


def show(
    name: Person,
    folder: MaybeGalleryFolder = None,
    picture: Annotated[
        Path | None, typer.Option(metavar="OUT.png", help="Also save silhouettes and joints.")
    ] = None,
    config: ConfigFile = None,
) -> None:
    """Show and draw what is held on one person, and say what is missing."""
    gallery = gallery_to_read(folder, config)
    with gallery.reading() as manifest:
        record = manifest.people[person := gallery.find(manifest, name)]
        walks = [gallery.bodies(stored.sha256, person) for stored in record.passes]
    passes = [list(segments_of(cycles_of(bodies)).values()) for bodies in walks]
    print(f"{person}: {advice(passes)}")
    consent = f"{record.consent} ({record.consent_date})" if record.consent else "not recorded"
    details = {
        "name": record.display_name,
        "groups": ", ".join(record.groups),
        "sites": ", ".join(record.sites),
    }
    details |= {
        "consent": consent,
        "expires": str(record.expires or "never"),
        "gait notices": "yes" * record.gait_notices,
    }
    for label, value in details.items():
        print(f"  {label}: {value or 'none'}")
    rows = [
        [
            stored.label,
            stored.date[:10],
            (stored.recorded or "")[:19].replace("T", " "),
            stored.source or "",
            stored.camera,
            "{}×{}".format(*stored.frame_size),
            stored.model or "given masks",
            ", ".join(segment.view for segment in segments),
            f"{sum(segment.quality for segment in segments):.1f}",
            summary(segments),
        ]
        for stored, segments in zip(record.passes, passes, strict=True)
    ]
    if rows:
        labels = [stored.label for stored in record.passes]
        columns = [
            "pass",
            "enrolled",
            "walked (UTC)",
            "source",
            "camera",
            "frame",
            "model",
            "view",
            "quality",
            "holds",
        ]
        show_table(columns, rows, hide_empty=True)
        print(drawing.as_text(walks, labels))
        if picture:
            common.save_new(picture, drawing.as_png(walks, labels), ".png")


def check(
    folder: MaybeGalleryFolder = None, config: ConfigFile = None, overrides: common.Overrides = None
) -> None:
    """Find doubtful passes, look-alikes, thin enrolments and lapsing consent. Exits with 1 if there are any."""
    settings, gallery = load_config(config, overrides or []), gallery_to_read(folder, config)
    index = Index.load([gallery], settings.method)
    with gallery.reading() as manifest:
        doubtful, pairs = confusions(gallery, manifest, index, settings.matching)
        cameras = sorted(
            {stored.camera for record in manifest.people.values() for stored in record.passes}
        )
        cells = {person: _coverage(gallery, manifest, person) for person in sorted(manifest.people)}
    if cells:
        print("Cycles enrolled at each camera:")
        show_table(
            ["person", *cameras],
            [[person, *(row.get(each, "-") for each in cameras)] for person, row in cells.items()],
        )
    findings = [
        f"pass {each.stored.label} of {each.person} looks like {each.other} (score {each.score:.1f}); "
        "see `gallery show`, and `gallery remove --pass`"
        for each in doubtful
    ]
    findings += [
        f"{one} and {other} are too alike to tell apart; see with `gallery show` where their passes came from, "
        "and remove any that are under the wrong name"
        for one, other in pairs
    ]
    findings += [
        f"{person} has too little enrolled, or only old passes; enrol them again"
        for person, row in cells.items()
        if not any(cell.isdigit() for cell in row.values())
    ]
    findings += [
        f"{person} has no record of consent"
        for person, each in manifest.people.items()
        if not each.consent
    ]
    findings += expiry_warnings(manifest)
    print("\n".join(findings) or "Nothing needs attention.")
    raise typer.Exit(int(bool(findings)))


def _coverage(gallery: Gallery, manifest: Manifest, person: str) -> dict[str, str]:
    record: PersonRecord = manifest.people[person]
    passes, cells = (
        list(zip(record.passes, stored_passes(gallery, manifest, person), strict=True)),
        {},
    )
    for camera in {stored.camera for stored in record.passes}:
        there = [(stored, segments) for stored, segments in passes if stored.camera == camera]
        cycles = sum(segment.cycles for _, segments in there for segment in segments)
        age_days = (
            time.time() - max(clock.seconds_of(stored.date) for stored, _ in there)
        ) / 86_400
        cells[camera] = (
            f"{cycles}{' few' * (cycles < ADVISED_CYCLES)}{' old' * (age_days > OLD_DAYS)}"
        )
    return cells


def log(folder: MaybeGalleryFolder = None, config: ConfigFile = None) -> None:
    """Show who changed what. Someone who has been erased appears only as the start of their random key."""
    gallery = open_gallery(folder, config)
    ids = {record.key: person for person, record in gallery.read().people.items()}
    rows = [
        [
            change.time[:19],
            change.user,
            ids.get(change.key, f"(erased {change.key[:8]})") if change.key else "",
            change.what,
        ]
        for change in gallery.history.changes()
    ]
    show_table(["time (UTC)", "by", "person", "change"], rows)
    print(counted(len(rows), "change"))
