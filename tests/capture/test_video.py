import os

import cv2
import numpy as np
import pytest

from gaitwatch.capture import CaptureError, ClipReader

TENTHS = [n / 10 for n in range(20)]
H264 = "-c:v libx264 -pix_fmt yuv420p"


def times(reader, path):
    return [frame.time_s for frame in reader.frames(str(path))]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("plain.mp4", H264),
        ("fragments.mp4", f"{H264} -g 5 -movflags frag_keyframe+empty_moov"),
        ("long-audio.mkv", f"-f lavfi -i sine=d=5 {H264} -c:a pcm_u8"),
        ("long-audio.mp4", f"-f lavfi -i sine=d=5:r=8000 {H264}"),
        ("live.mkv", f"{H264} -live 1"),
        ("last-stamps-missing.avi", H264),
        ("piped.avi", "-c:v mjpeg -seekable 0"),
        ("top-down.avi", "-c:v rawvideo -pix_fmt bgr24"),
        ("bottom-up.avi", "-vf vflip -c:v rawvideo -pix_fmt bgr24 -flipped_raw_rgb 1"),
        ("bottom-up-alpha.avi", "-vf vflip -c:v rawvideo -pix_fmt bgra -flipped_raw_rgb 1"),
        ("late-start.ts", H264),
        ("ten-bit.mkv", "-c:v ffv1 -pix_fmt yuv420p10le"),
        ("moving.gif", ""),
    ],
)
def test_healthy_files_give_every_frame_on_time(reader, make_video, name, options, capfd):
    frames = list(reader.frames(str(make_video(name, options))))
    assert [frame.time_s for frame in frames] == pytest.approx(TENTHS, abs=1e-6)
    for n, frame in enumerate(frames):
        assert (frame.image.shape, frame.image.dtype) == ((48, 66, 3), np.uint8)
        assert frame.image[12:28, 20:50].mean() == pytest.approx(10 * n, abs=4)
        assert frame.image[3, 3].tolist() == pytest.approx((0, 0, 255), abs=40)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_time_follows_the_stamps_at_a_variable_rate(reader, make_video, name):
    path = make_video(name, "-vf select=lt(n\\,5)+not(mod(n\\,3)) -vsync vfr -c:v mpeg4")
    assert times(reader, path) == pytest.approx([0, 0.1, 0.2, 0.3, 0.4, 0.6, 0.9, 1.2, 1.5, 1.8])


def test_a_wrong_rate_in_the_header_is_ignored(reader, make_video):
    path = make_video("a.mkv", "-vf setpts=2*PTS -vsync passthrough -r 10 -c:v mpeg4")
    assert times(reader, path) == pytest.approx([2 * t for t in TENTHS])


@pytest.mark.parametrize("count", [5, 500])
def test_a_wrong_count_in_the_header_is_ignored(reader, make_video, count):
    path = make_video("a.avi", "-c:v mjpeg")
    content = bytearray(path.read_bytes())
    for field in (content.index(b"avih") + 24, content.index(b"strh") + 40):
        content[field : field + 4] = count.to_bytes(4, "little")
    path.write_bytes(content)
    assert times(reader, path) == pytest.approx(TENTHS)


def test_a_stream_without_stamps_uses_the_given_rate(make_video):
    with ClipReader(fps=5) as reader:
        assert times(reader, make_video("a.h264", H264)) == pytest.approx([2 * t for t in TENTHS])


def test_joined_recordings_run_on(reader, make_video):
    path = make_video("a.ts", H264)
    path.write_bytes(path.read_bytes() * 2)
    assert times(reader, path) == pytest.approx([n / 10 for n in range(40)])


def test_an_edit_list_or_a_trailer_is_not_a_cut(reader, make_video, ffmpeg, tmp_path):
    path = tmp_path / "trimmed.mp4"
    ffmpeg("-ss", "0.5", "-i", make_video("a.mp4", H264), "-c", "copy", path)
    path.write_bytes(path.read_bytes() + b"a phone's own trailer")
    assert times(reader, path) == pytest.approx(TENTHS[:15])


def test_a_rotation_tag_is_honoured(reader, make_video):
    path = make_video("sideways.mp4", f"-vf transpose=cclock {H264}")
    content = bytearray(path.read_bytes())
    matrix = content.rindex(b"tkhd") + 44
    content[matrix : matrix + 20] = np.array([0, 1 << 16, 0, -1 << 16, 0], ">i4").tobytes()
    path.write_bytes(content)
    image = next(reader.frames(str(path))).image
    assert image.shape == (48, 66, 3)
    assert image[3, 3].tolist() == pytest.approx((0, 0, 255), abs=40)


def test_a_damaged_packet_does_not_end_the_clip(reader, make_video):
    path = make_video("a.mov", "-c:v png")
    parts = path.read_bytes().split(b"\x89PNG")
    path.write_bytes(b"\x89PNG".join(parts[:6]) + b"junk" + b"\x89PNG".join(parts[6:]))
    assert times(reader, path) == pytest.approx(TENTHS[:5] + TENTHS[6:])


def test_the_avi_that_aborts_opencv_gives_the_right_pixels(reader, data, ffmpeg):
    path = data / "awkward" / "uncompressed-bgr24.avi"
    frames = list(reader.frames(str(path)))
    assert [frame.time_s for frame in frames] == pytest.approx([n / 25 for n in range(43)])
    assert b"".join(f.image.tobytes() for f in frames) == ffmpeg(
        "-i", path, "-f", "rawvideo", "-pix_fmt", "bgr24", "-"
    )


@pytest.mark.parametrize(
    ("name", "options", "has_frames"),
    [
        ("no-index.mp4", H264, False),
        ("faststart.mp4", "-c:v mpeg4 -movflags faststart", True),
        ("a.avi", "-c:v mjpeg", True),
        ("bottom-up.avi", "-c:v rawvideo -pix_fmt bgr24 -flipped_raw_rgb 1", True),
        ("a.mkv", H264, True),
    ],
)
def test_a_cut_file_gives_what_it_has_and_then_an_error(
    reader, make_video, until_error, name, options, has_frames
):
    path = make_video(name, options)
    os.truncate(path, path.stat().st_size * 7 // 10)
    frames, error = until_error(reader.frames(str(path)))
    assert error.startswith(f"{path}: is cut short")
    assert 5 < len(frames) < 20 if has_frames else not frames


def picture(suffix):
    return cv2.imencode(suffix, np.zeros((48, 64, 3), np.uint8))[1].tobytes()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.mp4", b"", "is empty"),
        ("a.mp4", np.random.default_rng(0).bytes(5000), "cannot be decoded"),
        ("a.txt", b"Some notes.\n" * 500, "cannot be decoded"),
        ("a.bin", b"x" * 4000, "cannot be decoded"),
        ("a.png", picture(".png"), "is a still picture; give a video"),
        ("a.mp4", picture(".jpg"), "is a still picture; give a video"),
        (
            "a.y4m",
            b"YUV4MPEG2 W8000 H6000 F25:1 Cmono\nFRAME\n",
            "a frame of 8000×6000 is too large",
        ),
    ],
    ids=["empty", "noise", "text", "binary-text", "png", "jpeg", "huge"],
)
def test_what_is_not_a_video_is_refused_quietly(
    reader, until_error, tmp_path, name, content, cause, capfd
):
    (tmp_path / name).write_bytes(content)
    frames, error = until_error(reader.frames(str(tmp_path / name)))
    assert not frames
    assert error.startswith(f"{tmp_path / name}: {cause}")
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("clip", ["gone.mp4", "", "two\nlines.mp4", "nul\0.mp4"])
def test_a_missing_file(reader, until_error, clip):
    assert until_error(reader.frames(clip))[1].endswith(": no such file or folder")


@pytest.mark.skipif(os.geteuid() == 0, reason="root reads any file")
def test_an_unreadable_file(reader, make_video, until_error):
    path = make_video("a.avi")
    path.chmod(0)
    assert until_error(reader.frames(str(path)))[1] == f"{path}: cannot be read: Permission denied"


def test_a_pipe_is_refused_not_waited_for(reader, until_error, tmp_path):
    os.mkfifo(tmp_path / "a.mp4")
    assert "is a pipe" in until_error(reader.frames(str(tmp_path / "a.mp4")))[1]


def test_names_are_only_names(reader, make_video, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = make_video("a.mp4", H264)
    for name in [
        "a%d.mp4",
        "a%d.png",
        "concat:x",
        "pipe:0",
        "-x.mp4",
        "走る é.mp4",
        os.fsdecode(b"\xff.mp4"),
    ]:
        path = path.rename(name)
        assert len(times(reader, name)) == 20


def test_a_url_is_refused_without_its_credentials(reader, until_error):
    _, error = until_error(
        reader.frames("rtsp://admin:se@cr#et@camera.invalid/live?password=secret")
    )
    assert error.startswith("rtsp://…: give a video file")
    assert "admin" not in error
    assert "secret" not in error


@pytest.mark.parametrize("fps", [0, -1, float("nan"), float("inf")])
def test_an_impossible_rate_is_refused(fps):
    with pytest.raises(CaptureError, match="frame rate"):
        ClipReader(fps)
