"""`gaitwatch gallery`: the commands that only read."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

import typer

from gaitwatch.cli import common
from gaitwatch.cli.common import ConfigFile, MaybeGalleryFolder, Person, show_records, show_table
from gaitwatch.cli.opening import gallery_to_read, open_gallery
from gaitwatch.config import load_config
from gaitwatch.diagnostics import drawing
from gaitwatch.enrolment.coverage import coverage_of, expiring
from gaitwatch.enrolment.likeness import confusions
from gaitwatch.enrolment.summaries import advice, summary
from gaitwatch.gait.cycles import cycles_of
from gaitwatch.gait.segments import Segment, segments_of
from gaitwatch.gallery.records import Manifest, PassRecord, PersonRecord
from gaitwatch.recognition.index import Index
from gaitwatch.system.text import counted


def list_people(folder: MaybeGalleryFolder = None, config: ConfigFile = None) -> None:
    """List everyone who is enrolled."""
    gallery = gallery_to_read(folder, config)
    with gallery.reading() as manifest:
        gallery.verify(manifest)
    bars = gallery.barred()
    rows = [
        _person_row(person, record) | {"not named": bars.get(person, "")}
        for person, record in sorted(manifest.people.items())
    ]
    if rows:
        show_records(rows, optional=rows[0])
    else:
        print("No one is enrolled.")
    for warning in _expiry_warnings(manifest):
        common.complain(warning)


def _person_row(person: str, record: PersonRecord) -> dict[str, str]:
    return {
        "person": person,
        "passes": str(len(record.passes)),
        "last enrolled": max((stored.date for stored in record.passes), default="")[:10],
        "name": record.display_name if record.display_name != person else "",
        "groups": ", ".join(record.groups),
        "sites": ", ".join(record.sites),
        "consent": str(record.consent_date or ""),
        "expires": str(record.expires or ""),
    }


def _expiry_warnings(manifest: Manifest) -> Iterator[str]:
    for person in expiring(manifest):
        yield (
            f"{person} will be erased after {manifest.people[person].expires}; "
            "renew their consent with `gallery set --expires`"
        )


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
        person = gallery.find(manifest, name)
        record = manifest.people[person]
        walks = [gallery.bodies(stored.sha256, person) for stored in record.passes]
    passes = [list(segments_of(cycles_of(bodies)).values()) for bodies in walks]
    print(f"{person}: {advice(passes)}")
    consent = f"{record.consent} ({record.consent_date})" if record.consent else "not recorded"
    details = {
        "name": record.display_name,
        "groups": ", ".join(record.groups),
        "sites": ", ".join(record.sites),
        "consent": consent,
        "expires": record.expires or "never",
        "gait notices": "yes" if record.gait_notices else "",
    }
    if bar := gallery.barred().get(person):
        details["not named"] = bar
    for label, value in details.items():
        print(f"  {label}: {value or 'none'}")
    if passes:
        rows = list(map(_pass_row, record.passes, passes))
        show_records(rows, optional=rows[0])
        labels = [stored.label for stored in record.passes]
        print(drawing.as_text(walks, labels))
        if picture:
            common.save_new(picture, drawing.as_png(walks, labels), ".png")


def _pass_row(stored: PassRecord, segments: Sequence[Segment]) -> dict[str, str]:
    return {
        "pass": stored.label,
        "enrolled": stored.date[:10],
        "walked (UTC)": (stored.recorded or "")[:19].replace("T", " "),
        "source": stored.source or "",
        "camera": stored.camera,
        "frame": "{}×{}".format(*stored.frame_size),
        "model": stored.model or "given masks",
        "view": ", ".join(segment.view for segment in segments),
        "quality": f"{sum(segment.quality for segment in segments):.1f}",
        "holds": summary(segments),
    }


def check(
    folder: MaybeGalleryFolder = None, config: ConfigFile = None, overrides: common.Overrides = None
) -> None:
    """Find doubtful passes, look-alikes, thin enrolments and lapsing consent.

    Exits with 1 if there are any.
    """
    settings = load_config(config, overrides)
    gallery = gallery_to_read(folder, config)
    index = Index.load([gallery], settings.method, everyone=True)
    with gallery.reading() as manifest:
        doubts, pairs = confusions(gallery, manifest, index, settings.matching)
        coverage = {each: coverage_of(gallery, manifest, each) for each in sorted(manifest.people)}
    if coverage:
        cameras = sorted({camera for own in coverage.values() for camera in own})
        rows = [
            [person, *(str(own.get(camera, "-")) for camera in cameras)]
            for person, own in coverage.items()
        ]
        print("Cycles enrolled at each camera:")
        show_table(["person", *cameras], rows)
    findings = [
        f"pass {each.stored.label} of {each.person} looks like {each.other} "
        f"(score {each.score:.1f}); see `gallery show`, and `gallery remove --pass`"
        for each in doubts
    ]
    findings += [
        f"{one} and {other} are too alike to tell apart; see with `gallery show` where their "
        "passes came from, and remove any that are under the wrong name"
        for one, other in pairs
    ]
    findings += [
        f"{person} has too little enrolled, or only old passes; enrol them again"
        for person, own in coverage.items()
        if not any(each.is_enough for each in own.values())
    ]
    findings += [
        f"{person} has no record of consent"
        for person, record in manifest.people.items()
        if not record.consent
    ]
    findings += _expiry_warnings(manifest)
    print("\n".join(findings) or "Nothing needs attention.")
    raise typer.Exit(1 if findings else 0)


def log(folder: MaybeGalleryFolder = None, config: ConfigFile = None) -> None:
    """Show who changed what. An erased person appears only as the start of their random key."""
    gallery = open_gallery(folder, config)
    ids = {record.key: person for person, record in gallery.read().people.items()}
    rows = []
    for change in gallery.history.changes():
        person = ids.get(change.key, f"(erased {change.key[:8]})") if change.key else ""
        rows.append([change.time[:19], change.user, person, change.what])
    show_table(["time (UTC)", "by", "person", "change"], rows)
    print(counted(len(rows), "change"))
