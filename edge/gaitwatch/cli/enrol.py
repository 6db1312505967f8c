"""`gaitwatch enrol`."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from gaitwatch.cli import common
from gaitwatch.cli.consent import Consent, asked, warn_of_barred
from gaitwatch.cli.opening import open_gallery, publish_again
from gaitwatch.config import load_config
from gaitwatch.enrolment import views
from gaitwatch.enrolment.enroller import Enroller
from gaitwatch.enrolment.lists import Request, requests_in
from gaitwatch.enrolment.summaries import advice, stored_passes
from gaitwatch.enrolment.vetting import Sitting
from gaitwatch.gallery.records import CLIP_CAMERA, clean_text, person_id
from gaitwatch.gallery.roster import checked_consent
from gaitwatch.gallery.store import Gallery
from gaitwatch.service import live_enrolment
from gaitwatch.system import clock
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
        int, typer.Option(min=1, max=100, help="With --live: how many gait cycles to gather.")
    ] = 8,
    seconds: Annotated[
        float, typer.Option(min=1, max=1200, help="With --live: the time limit.")
    ] = 120,
    consent: Consent = None,
    fps: common.Fps = 25,
    retime: common.Retime = 1,
    silhouettes: common.Silhouettes = False,
    config: common.ConfigFile = None,
    overrides: common.Overrides = None,
) -> None:
    """Add people's walks to a gallery, which is made if need be."""
    settings = load_config(config, common.with_options(overrides, gallery=folder), source)
    gallery = open_gallery(settings.local_gallery, None, may_be_new=True)
    others = [Gallery(each) for each in settings.galleries() if each != gallery.folder]
    enroller = Enroller(
        settings, gallery, others, settings.mqtt.box, fps=fps, silhouettes=silhouettes, force=force
    )
    if live:
        if person is None or clips or listed:
            raise GaitwatchError("--live goes with --person NAME, and no clips or list")
        (person,) = common.ids_meant([person_id(person)], enroller.everyone().people).values()
        consent = asked(settings, person, consent)
        sitting = live_enrolment.gather(
            settings, person, camera, common.say, cycles=cycles, limit_s=seconds, force=force
        )
        _confirm(person, sitting)
        gallery.add(person, [take.new_pass for take in sitting.takes], consent)
        _report_totals(gallery, [person], sitting.takes[0].new_pass.camera)
        publish_again(gallery)
        return
    if track and len(clips or []) != 1:
        raise GaitwatchError("--track goes with --person and exactly one clip")
    if consent is not None and listed:
        raise GaitwatchError("--consent goes with --person; for many people, see `gallery import`")
    faults: list[GaitwatchError] = []
    if listed and person is None and not clips:
        requests, faults = requests_in(listed, gallery)
    elif person is not None and clips and not listed:
        requests = [Request(clip, person_id(person)) for clip in clips]
    else:
        raise GaitwatchError("give either --person NAME and clips, or --from LIST.csv")
    for fault in faults:
        common.complain(fault)
    enroller = replace(enroller, camera=clean_text(camera or CLIP_CAMERA, "camera"), retime=retime)
    enroller = replace(enroller, consent=checked_consent(consent or ""))
    meant = common.ids_meant((each.person for each in requests), enroller.everyone().people)
    requests = [replace(each, person=meant[each.person]) for each in requests]
    done = enrol_and_report(enroller, requests, track or [])
    if done:
        warn_of_barred(settings, meant.values())
        publish_again(gallery)
    raise common.exit_for(done, len(faults) + len(requests) - done)


def enrol_and_report(
    enroller: Enroller, requests: Sequence[Request], tracks: Sequence[int] = ()
) -> int:
    """Prints what each request adds, and what each person then has. Returns how many were met."""
    people = []
    for request, added in enroller.enrol(requests, common.complain, tracks):
        common.say(f"{request}: {added}")
        people.append(request.person)
    if people:
        _report_totals(enroller.gallery, people, enroller.camera)
    return len(people)


def _report_totals(gallery: Gallery, people: Sequence[str], camera: str) -> None:
    with gallery.reading() as manifest:
        kept = [person for person in dict.fromkeys(people) if person in manifest.people]
        totals = {person: advice(stored_passes(gallery, manifest, person)) for person in kept}
        seen = views.report(gallery, manifest, kept, camera)
    for line in seen:  # a slow reader must not hold the lock
        print(line)
    for person, total in totals.items():
        print(f"{person} now has {total}")


def _confirm(person: str, sitting: Sitting) -> None:
    times = ", ".join(_time_of_day(take.new_pass.recorded) for take in sitting.takes)
    print(f"{counted(sitting.whole_cycles, 'cycle')}, from the passes at {times}.")
    if not common.confirmed(f"Were they all {person}, and shall they be saved?"):
        raise GaitwatchError("not confirmed, so nothing is saved")


def _time_of_day(recorded: str | None) -> str:
    if not recorded:
        return "an unknown time"
    return f"{datetime.fromtimestamp(clock.seconds_of(recorded)).astimezone():%H:%M:%S}"
