import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest

from gaitwatch.synthetic import Scene, Walker, crossing
from support import GAITWATCH, SMALL, error_of, files_of, gaitwatch, passes_in

FIELDS = (
    "type id camera source time start_s end_s cycles gait zones direction outcome person "
    "score reason candidates gallery_version"
)


def identify(gallery, *words, **options):
    return passes_in(
        gaitwatch("identify", "--json", "--gallery", gallery, *words, **options).stdout
    )


@pytest.fixture
def bad_clips(tmp_path, clips):
    """Each file, with a word of what is wrong with it."""
    whole = (clips / "ana3.mp4").read_bytes()
    (tmp_path / "blank.mp4").touch()
    (tmp_path / "half.mp4").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "words.mp4").write_text("not a video\n" * 99)
    cv2.imwrite(str(tmp_path / "photo.jpg"), cv2.VideoCapture(str(clips / "ana3.mp4")).read()[1])
    causes = {
        "absent.mp4": "no such",
        "blank.mp4": "empty",
        "half.mp4": "cut short",
        "words.mp4": "decode",
    }
    return {tmp_path / name: cause for name, cause in (causes | {"photo.jpg": "still"}).items()}


def test_the_enrolled_person_is_named_and_the_stranger_is_not(gallery, clips):
    ana, stranger = identify(gallery, clips / "ana3.mp4", clips / "stranger.mp4", "--candidates", 3)
    assert set(ana) > set(FIELDS.split())
    assert (ana["outcome"], ana["person"], ana["source"]) == (
        "match",
        "Ana",
        str(clips / "ana3.mp4"),
    )
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", ana["time"])
    assert (stranger["outcome"], stranger["person"]) == ("unknown", None)
    assert stranger["candidates"] == [{"person": "Ana", "score": stranger["score"]}]


def test_a_sideways_phone_video_gives_the_same_person(gallery, clips, tmp_path):
    ffmpeg = ["ffmpeg", "-loglevel", "error", "-i"]
    subprocess.run(
        [*ffmpeg, clips / "ana3.mp4", "-vf", "transpose=1", tmp_path / "turned.mp4"], check=True
    )
    video = bytearray((tmp_path / "turned.mp4").read_bytes())
    matrix = video.rindex(b"tkhd") + 44
    video[matrix : matrix + 20] = np.array([0, -65536, 0, 65536, 0], ">i4").tobytes()
    (tmp_path / "turned.mp4").write_bytes(video)
    assert [event["person"] for event in identify(gallery, tmp_path / "turned.mp4")] == ["Ana"]


def test_each_bad_clip_is_one_line_and_the_rest_are_done(gallery, clips, bad_clips):
    done = gaitwatch(
        "identify", "--json", "--gallery", gallery, *bad_clips, clips / "ana3.mp4", status=1
    )
    for line, (clip, cause) in zip(done.stderr.splitlines(), bad_clips.items(), strict=True):
        assert cause in line.partition(str(clip))[2].lower()
    assert [event["person"] for event in passes_in(done.stdout)] == ["Ana"]


def test_bad_clips_enrol_no_one(gallery, bad_clips, tmp_path):
    Scene([], SMALL, duration_s=1).write(tmp_path / "nobody.mp4")
    before = files_of(gallery)
    done = gaitwatch(
        "enrol",
        "--gallery",
        gallery,
        "--person",
        "bo",
        *bad_clips,
        tmp_path / "nobody.mp4",
        status=2,
    )
    assert len(done.stderr.splitlines()) == len(bad_clips) + 1
    assert done.stderr.endswith("nobody.mp4: no one walks in it\n")
    assert files_of(gallery) == before
    assert gaitwatch("identify", tmp_path / "nobody.mp4").stdout == "No one was seen.\n"


def test_an_awkward_name_stays_text(clips, tmp_path):
    typed, name = "../Zoe\u0308 [bold]#1/+", "../Zoë [bold]#1/+"
    gallery = tmp_path / "deep" / "gallery"
    said = gaitwatch("enrol", clips / "ana1.mp4", "--gallery", gallery, "--person", typed).stdout
    assert re.search(r"ana1.mp4: 1 pass, \d cycles, one direction only \(rightwards\)", said)
    assert "a walk the other way" in said
    assert [path.name for path in gallery.parent.iterdir()] == ["gallery"]
    assert name in gaitwatch("gallery", "list", "--gallery", gallery).stdout
    assert "384×216" in gaitwatch("gallery", "show", "--gallery", gallery, name).stdout
    assert name in gaitwatch("identify", "--gallery", gallery, clips / "ana3.mp4").stdout
    gaitwatch("gallery", "remove", "--gallery", gallery, typed)
    assert gaitwatch("gallery", "list", "--gallery", gallery).stdout == "No one is enrolled.\n"


def test_with_two_in_view_enrol_shows_previews_and_takes_a_track(clips, tmp_path):
    walks = [
        crossing(Walker.random(2), z=7),
        crossing(Walker.random(1), leftwards=True, start_s=2.5, seed=9),
    ]
    Scene(walks, SMALL, fps=15).write(tmp_path / "two.mp4")
    enrol = ["enrol", "--gallery", tmp_path / "gallery", "--person", "Ana", tmp_path / "two.mp4"]
    line = error_of(*enrol, env={"TMPDIR": str(tmp_path)})
    assert re.search(r"track 1 \(.* rightwards\), track 2 \(.* leftwards\).*--track N", line)
    previews = Path(re.search(r"Look at (\S+\.jpg)", line)[1])
    assert cv2.imread(str(previews)).shape == (280, 2 * 158, 3)
    assert previews.stat().st_mode & 0o077 == 0
    assert not (tmp_path / "gallery").exists()
    assert "not one person" in error_of(*enrol, "--track", 1, "--track", 2)
    gaitwatch(*enrol, "--track", 2)
    named = identify(tmp_path / "gallery", clips / "ana3.mp4", clips / "stranger.mp4")
    assert [event["person"] for event in named] == ["Ana", None]


def test_a_list_picks_passes_by_time_from_a_folder_of_masks(tmp_path):
    first = crossing(Walker.random(1))
    second = crossing(Walker.random(2), leftwards=True, start_s=first.end_s)
    (tmp_path / "masks").mkdir()
    for number, frame in enumerate(Scene([first, second], SMALL, fps=10).silhouettes()):
        cv2.imwrite(str(tmp_path / "masks" / f"{number}.png"), frame.image)
    rows = f"masks,dee,1,1.5\nmasks,ana,,{first.end_s}\nmasks,bo,{first.end_s},\nmasks,cy,90,99\n"
    (tmp_path / "list.csv").write_text(f"file,person,start_s,end_s\n{rows}")
    options = ["--silhouettes", "--fps", 10]
    done = gaitwatch(
        "enrol", "--gallery", tmp_path / "g", "--from", tmp_path / "list.csv", *options, status=1
    )
    sliver, nobody = done.stderr.splitlines()
    assert sliver.endswith("lies mostly outside these times")
    assert nobody.endswith("(90–99 s): no one walks in it")
    assert [
        event["person"] for event in identify(tmp_path / "g", tmp_path / "masks", *options)
    ] == ["ana", "bo"]


def test_faults_of_setting_up_are_one_line(gallery, clips, tmp_path):
    clip = clips / "ana3.mp4"
    assert "did you mean model.max_rate?" in error_of("identify", clip, "--set", "model.maxrate=8")
    assert "no such folder" in error_of("identify", clip, "--gallery", tmp_path / "typo")
    assert "would overwrite" in error_of("identify", "--annotate", clips / "ana1.mp4", clip)
    assert "No such file" in error_of("identify", clip, "--annotate", tmp_path / "no" / "out.mp4")
    assert "No such file" in error_of("run", "--config", tmp_path / "absent.toml")
    assert "--source" in error_of("run")
    assert "name is empty" in error_of("enrol", "--gallery", gallery, "--person", " ", clip)
    (gallery / "manifest.json").write_text("{")
    for command in (["identify", clip], ["enrol", "--person", "bo", clip], ["gallery", "list"]):
        assert "the gallery is damaged" in error_of(*command, "--gallery", gallery)


def test_the_annotated_video_keeps_time_and_marks_the_match(gallery, clips, tmp_path):
    for clip in ("stranger.mp4", "ana3.mp4"):  # its own video may be overwritten
        identify(gallery, clips / clip, "--annotate", tmp_path / "out.mp4")
    original, annotated = (
        cv2.VideoCapture(str(path)) for path in (clips / "ana3.mp4", tmp_path / "out.mp4")
    )
    seconds = [
        video.get(cv2.CAP_PROP_FRAME_COUNT) / video.get(cv2.CAP_PROP_FPS)
        for video in (original, annotated)
    ]
    assert seconds[1] == pytest.approx(seconds[0], abs=0.1)
    annotated.set(cv2.CAP_PROP_POS_MSEC, 4000)
    image = annotated.read()[1].astype(int)
    for part, colour in {
        "box": (80, 200, 60),
        "skeleton": (255, 0, 220),
        "strikes": (0, 255, 255),
    }.items():
        assert (abs(image - colour).max(2) < 60).sum() > 20, part


def test_an_annotated_video_that_does_not_fit_on_the_disk_is_an_error(clips, tmp_path):
    command = shlex.join(
        [*GAITWATCH, "identify", str(clips / "ana3.mp4"), "--annotate", str(tmp_path / "out.mp4")]
    )
    done = subprocess.run(
        ["bash", "-c", f"ulimit -f 20; {command}"], capture_output=True, text=True
    )
    assert (done.returncode, "is the disk full?" in done.stderr) == (2, True)


def test_a_file_name_that_is_not_utf_8_is_read(gallery, clips, tmp_path):
    clip = shutil.copy(clips / "ana3.mp4", tmp_path / os.fsdecode(b"caf\xe9.mp4"))
    assert (
        passes_in(gaitwatch("run", "--gallery", gallery, "--source", clip).stdout)[0]["person"]
        == "Ana"
    )
    gaitwatch(
        "enrol",
        "--gallery",
        gallery,
        "--person",
        "Ana",
        clip,
        env={"PYTHONIOENCODING": "utf-8:strict"},
    )


def test_the_demo_names_those_it_enrolled_and_not_the_stranger(model, tmp_path):
    said = gaitwatch("demo", cwd=tmp_path).stdout
    assert "synthetic" in said.splitlines()[0]
    events = passes_in("\n".join(line for line in said.splitlines() if line.startswith("{")))
    assert [event["person"] or event["outcome"] for event in events] == [
        "walker-a",
        "walker-b",
        "walker-c",
        "unknown",
    ]
    assert (
        cv2.VideoCapture(str(tmp_path / "gaitwatch-demo" / "annotated.mp4")).get(
            cv2.CAP_PROP_FRAME_COUNT
        )
        > 400
    )
