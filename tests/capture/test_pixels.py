"""Files whose pixels are not square."""

import numpy as np
import pytest

from support import gaitwatch, passes_in


@pytest.mark.parametrize("stored", ["44:48", "66:32"])
@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.mp4", "libx264"), ("a.ts", "libx264"), ("a.mkv", "ffv1"), ("a.avi", "mpeg4")],
)
def test_a_file_has_the_shape_that_a_player_shows(reader, make_video, name, codec, stored):
    frames = list(
        reader.frames(
            str(make_video(name, f"-vf setsar=1,scale={stored} -c:v {codec} -pix_fmt yuv420p"))
        )
    )
    assert {frame.image.shape for frame in frames} == {(48, 66, 3)}
    assert [frame.image[12:28, 20:50].mean() for frame in frames] == pytest.approx(
        range(0, 200, 10), abs=4
    )


def test_the_shape_turns_with_a_rotation_tag(reader, make_video):
    path = make_video(
        "sideways.mp4", "-vf setsar=1,scale=44:48,transpose=cclock -c:v libx264 -pix_fmt yuv420p"
    )
    content = bytearray(path.read_bytes())
    matrix = content.rindex(b"tkhd") + 44
    content[matrix : matrix + 20] = np.array([0, 1 << 16, 0, -1 << 16, 0], ">i4").tobytes()
    path.write_bytes(content)
    assert next(reader.frames(str(path))).image.shape == (48, 66, 3)


def test_a_shape_that_would_fill_the_memory_is_refused(reader, until_error, tmp_path):
    (tmp_path / "a.y4m").write_bytes(
        b"YUV4MPEG2 W640 H480 F25:1 A900:1 Cmono\nFRAME\n" + bytes(640 * 480)
    )
    assert "too large" in until_error(reader.frames(str(tmp_path / "a.y4m")))[1]


def test_a_walker_in_narrow_pictures_has_the_same_name_and_stride(gallery, clips, ffmpeg, tmp_path):
    """264 columns for 384 is the squeeze of 704×576 shown at 16:9."""
    ffmpeg("-i", clips / "ana3.mp4", "-vf", "scale=264:216", "-crf", 12, tmp_path / "narrow.mp4")
    done = gaitwatch(
        "identify", "--json", "--gallery", gallery, clips / "ana3.mp4", tmp_path / "narrow.mp4"
    )
    square, narrow = passes_in(done.stdout)
    assert narrow["person"] == square["person"] == "Ana"
    assert narrow["measures"]["stride"] == pytest.approx(square["measures"]["stride"], rel=0.03)
