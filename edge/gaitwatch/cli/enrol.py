"""`gaitwatch enrol`."""

from collections.abc import Container, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from gaitwatch.capture import CaptureError, ClipReader
from gaitwatch.cli import common
from gaitwatch.cli.hosting import open_gallery, publish_again
from gaitwatch.cli.live import enrol_live
from gaitwatch.config import Config, load_config
from gaitwatch.enrolment.clips import (
    FAULTS,
    Sighting,
    choose,
    find_sightings,
    require_one_person,
    takes_of,
)
from gaitwatch.enrolment.lists import Request, read_list
from gaitwatch.enrolment.summaries import advice, stored_passes, summary
from gaitwatch.enrolment.vetting import Lookalikes
from gaitwatch.gallery.combined import Combined
from gaitwatch.gallery.folder import GalleryError
from gaitwatch.gallery.records import (
    Manifest,
    clean_text,
    digest_of,
    pack_bodies,
    person_id,
    usual_model,
)
from gaitwatch.gallery.store import Gallery
from gaitwatch.inference.loading import open_estimator
from gaitwatch.pipeline import Controls, Pipeline
from gaitwatch.recognition.decision import thresholds_for
from gaitwatch.recognition.index import Index
from gaitwatch.system.text import counted
from gaitwatch.types import GaitwatchError


def enrol(
    clips: Annotated[
        list[str] | None, typer.Argument(metavar="[CLIP]...", help=common.CLIP_HELP)
    ] = None,
    folder: common.MaybeGalleryFolder = None,
    person: Annotated[
        str | None, typer.Option(metavar="NAME", help="Who walks in the clips.")
    ] = None,
    listed: Annotated[
        Path | None,
        typer.Option(
            "--from", metavar="LIST.csv", help="Columns file, person; optional start_s, end_s."
        ),
    ] = None,
    track: Annotated[
        list[int] | None, typer.Option(metavar="N", help="Which of several people in the clip.")
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Even if it looks like someone else, or like two.")
    ] = False,
    live: Annotated[
        bool, typer.Option("--live", help="From the box's camera, in place of clips.")
    ] = False,
    camera: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which camera watches, or took the clips.")
    ] = None,
    source: Annotated[
        str | None, typer.Option(help="With --live and no config file: the camera.")
    ] = None,
    cycles: Annotated[
        int, typer.Option(min=1, max=100, help="With --live: how many to gather.")
    ] = 8,
    seconds: Annotated[
        float, typer.Option(min=1, max=1200, help="With --live: the time limit.")
    ] = 120,
    fps: common.Fps = 25,
    silhouettes: common.Silhouettes = False,
    config: common.ConfigFile = None,
    overrides: common.Overrides = None,
) -> None:
    """Add people's walks to a gallery, which is made if need be."""
    settings = load_config(config, common.with_options(overrides, gallery=folder), source)
    gallery = open_gallery(settings.local_gallery, None, may_be_new=True)
    if live:
        if person is None or clips or listed:
            raise GaitwatchError("--live goes with --person NAME, and no clips or list")
        (person,) = common.ids_meant(
            [person_id(person)], _everyone(gallery, settings).people
        ).values()
        gallery.add(person, enrol_live(settings, person, camera, cycles, seconds, force=force))
        _report_totals(gallery, [person])
        publish_again(gallery)
        return
    if track and len(clips or []) != 1:
        raise GaitwatchError("--track goes with --person and exactly one clip")
    if listed and person is None and not clips:
        if not (rows := _without_erased(gallery, list(read_list(listed)))):
            raise GaitwatchError(f"{listed}: the list has no rows")
    elif person is not None and clips and not listed:
        rows = [Request(clip, person_id(person)) for clip in clips]
    else:
        raise GaitwatchError("give either --person NAME and clips, or --from LIST.csv")
    requests = [row for row in rows if isinstance(row, Request)]
    for row in rows:
        if not isinstance(row, Request):
            common.complain(row)
    camera = clean_text(camera or common.CLIP_CAMERA, "camera")
    meant = common.ids_meant(
        (each.person for each in requests), _everyone(gallery, settings).people
    )
    requests = [replace(each, person=meant[each.person]) for each in requests]
    done = enrol_all(
        gallery,
        settings,
        requests,
        track or [],
        fps,
        silhouettes=silhouettes,
        camera=camera,
        force=force,
    )
    if done:
        publish_again(gallery)
    raise common.exit_for(done, len(rows) - done)


def _galleries(gallery: Gallery, settings: Config) -> list[Gallery]:
    """Those whose people a box would tell the newcomers from."""
    others = [Gallery(each) for each in settings.galleries() if each != gallery.folder]
    return [each for each in (gallery, *others) if each.folder.exists()]


def _everyone(gallery: Gallery, settings: Config) -> Manifest:
    parts = _galleries(gallery, settings)
    return Combined(parts).read() if parts else Manifest()


def _lookalikes(gallery: Gallery, settings: Config, people: set[str], camera: str) -> Lookalikes:
    index, parts = Index(settings.method), _galleries(gallery, settings)
    enrolled = _everyone(gallery, settings).people.keys()
    if enrolled and len(enrolled | people) > 1:
        index = Index.load([Combined(parts) if settings.sync else gallery], settings.method)
    return Lookalikes(index, thresholds_for(settings.matching, index, settings.mqtt.box, camera)[0])


def _without_erased(
    gallery: Gallery, rows: list[Request | GaitwatchError]
) -> list[Request | GaitwatchError]:
    if gallery.folder.exists():
        manifest, removals = gallery.read(), gallery.history.removals()
        for number, row in enumerate(rows):
            try:
                if isinstance(row, Request):
                    common.require_not_erased(row.person, manifest, removals)
            except GaitwatchError as error:
                rows[number] = error
    return rows


def enrol_all(
    gallery: Gallery,
    settings: Config,
    requests: Sequence[Request],
    tracks: Sequence[int] = (),
    fps: float = 25,
    *,
    silhouettes: bool = False,
    camera: str = common.CLIP_CAMERA,
    force: bool = False,
) -> int:
    """Returns how many of the requests were met."""
    if gallery.folder.exists():
        with gallery.reading() as manifest:
            gallery.verify(manifest)
    estimator = open_estimator(settings.model, silhouettes=silhouettes)
    model = usual_model(each.read() for each in _galleries(gallery, settings))
    lookalikes = (
        None
        if force
        else _lookalikes(gallery, settings, {each.person for each in requests}, camera)
    )
    held = _everyone(gallery, settings).digests()
    by_clip: dict[str, list[Request]] = {}
    for request in requests:
        by_clip.setdefault(request.clip, []).append(request)
    enrolled = []
    with ClipReader(fps) as reader:
        for clip, wanted in by_clip.items():
            pipeline, controls = (
                Pipeline(settings, estimator),
                Controls.for_enrolment(settings, model),
            )
            try:
                sightings = find_sightings(
                    pipeline,
                    controls,
                    reader.frames(clip),
                    max(request.end_s for request in wanted),
                )
            except CaptureError as error:
                common.complain(error)
                continue
            for request in wanted:
                try:
                    chosen = choose(sightings, request, tracks)
                    _store(gallery, request, chosen, camera, lookalikes, held)
                    enrolled.append(request.person)
                except GalleryError:
                    raise
                except GaitwatchError as error:
                    common.complain(f"{request}: {error}")
    if enrolled:
        _report_totals(gallery, enrolled)
    return len(enrolled)


def _store(
    gallery: Gallery,
    request: Request,
    chosen: Sequence[Sighting],
    camera: str,
    lookalikes: Lookalikes | None,
    held: Container[str],
) -> None:
    """With no `lookalikes`, nothing is checked. Nor is a clip whose passes are all `held` already."""
    usable = [each for each in chosen if not each.walk.fault]
    left_out = "; ".join(f"{each}: {FAULTS[each.walk.fault]}" for each in chosen if each.walk.fault)
    if not usable:
        raise GaitwatchError(f"nothing to enrol; {left_out}")
    takes = takes_of(request.clip, usable, camera)
    if lookalikes and not all(
        held and digest_of(pack_bodies(each.walk.bodies)) in held for each in usable
    ):
        require_one_person(request.person, takes, lookalikes)
    new = gallery.add(request.person, [take.new_pass for take in takes])
    if lookalikes:
        lookalikes.add(request.person, list(takes))
    segments = [segment for take in takes for segment in take.segments.values()]
    notes = [f"{counted(len(takes), 'pass')}, {summary(segments)}"]
    if not new:
        notes.append("already enrolled")
    if left_out:
        notes.append(f"left out {left_out}")
    print(f"{request}: {'; '.join(notes)}", flush=True)


def _report_totals(gallery: Gallery, people: Sequence[str]) -> None:
    with gallery.reading() as manifest:
        kept = [person for person in dict.fromkeys(people) if person in manifest.people]
        totals = {person: advice(stored_passes(gallery, manifest, person)) for person in kept}
    for person, total in totals.items():  # a slow reader must not hold the lock
        print(f"{person} now has {total}")
