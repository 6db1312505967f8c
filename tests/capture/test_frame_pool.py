import os
import subprocess
import sys

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from gaitwatch.capture import frame_pool


@given(st.lists(st.tuples(st.integers(1, frame_pool.BYTES // 3), st.booleans()), max_size=12))
def test_pictures_that_are_in_use_never_share_memory(requests):
    (own := frame_pool.FramePool()).attach(file := frame_pool.new_file())
    os.close(file)
    kept = []
    for size, frees_the_oldest in requests:
        view = own.blank(size)[::2]
        assert not any(np.may_share_memory(view, each) for each in kept)
        kept = [*kept[frees_the_oldest:], view]
    view = kept = None
    assert own.place_of(own.blank(frame_pool.BYTES)) == 0


def test_a_clip_goes_through_a_few_places(reader, make_video):
    places = [
        frame.image.ctypes.data for frame in reader.frames(str(make_video("clip.mkv", "-c:v ffv1")))
    ]
    assert len(set(places)) <= 4
    assert not next(reader.frames(str(make_video("clip.mkv", "-c:v ffv1")))).image.flags.owndata


def test_frames_that_are_kept_stay_whole_when_the_pool_is_full(reader, make_video):
    frames = list(
        reader.frames(str(make_video("large.avi", "-vf scale=1920:1080:flags=neighbor -c:v ffv1")))
    )
    assert [frame.image[400, 900, 0] for frame in frames] == list(range(0, 200, 10))
    assert {frame.image.flags.owndata for frame in frames} == {True, False}


def test_frames_come_under_a_limit_on_the_size_of_files(make_video):
    count = (
        "import sys, gaitwatch.capture as c; print(len(list(c.ClipReader().frames(sys.argv[1]))))"
    )
    command = [
        "prlimit",
        "--fsize=1000",
        sys.executable,
        "-c",
        count,
        make_video("clip.mkv", "-c:v ffv1"),
    ]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "20\n"
