import os
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaitwatch.capture import origin
from gaitwatch.system import clock

WRITTEN_S, MADE = 1_750_000_000, "2024-05-06T07:08:09Z"


@pytest.mark.parametrize(
    ("name", "tag", "started_s"),
    [
        ("a.mp4", MADE, clock.seconds_of(MADE)),
        ("a.mkv", MADE, clock.seconds_of(MADE)),
        ("a.mp4", "", WRITTEN_S - 3),
        ("a.mov", "1970-01-01T00:01:00Z", WRITTEN_S - 3),
        ("a.avi", "", WRITTEN_S - 2),
    ],
)
def test_a_clip_began_when_its_tag_says_or_else_before_it_was_written(
    tmp_path, name, tag, started_s
):
    source = [
        "-f",
        "lavfi",
        "-i",
        "color=size=32x32:duration=3",
        "-metadata",
        f"creation_time={tag}",
    ]
    subprocess.run(["ffmpeg", "-v", "error", *source, tmp_path / name], check=True)
    os.utime(tmp_path / name, (0, WRITTEN_S))
    assert origin.started_s(str(tmp_path / name), seen_s=2) == started_s


@given(
    st.sampled_from(
        [b"", b"\0\0\0\1free", b"\0\0\0\x40moov\0\0\0\x30mvhd", origin.MATROSKA_HEADER]
    ),
    st.binary(),
)
def test_any_file_gives_a_time(tmp_path_factory, head, rest):
    (path := tmp_path_factory.mktemp("clip") / "a").write_bytes(head + rest)
    assert origin.started_s(str(path), seen_s=1) > origin.MATROSKA_EPOCH_S


def test_a_name_has_no_folders_and_is_valid_text():
    assert origin.name_of(os.fsdecode(b"/home/ana/caf\xe9/.")) == "caf\ufffd"
