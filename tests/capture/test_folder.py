import os

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gaitwatch.capture import ClipReader
from gaitwatch.capture.numbering import number_images

STRAYS = [".DS_Store", "._1.png", "Thumbs.db", "notes1.txt", "cover.jpg"]
GREY = np.full((6, 8), 100, np.uint8)


def encode(image, suffix=".png"):
    return cv2.imencode(suffix, image)[1].tobytes()


def test_images_come_in_numeric_order_with_gaps_kept(tmp_path):
    folder = tmp_path / os.fsdecode("走る %d".encode() + b"\xff")
    (folder / "5.png").mkdir(parents=True)
    for name in STRAYS:
        (folder / name).write_bytes(b"junk")
    for n in (8, 9, 10, 12):
        (folder / f"{n}.PNG").write_bytes(encode(GREY + n))
    with ClipReader(fps=10) as reader:
        frames = [(frame.image[0, 0, 0], frame.time_s) for frame in reader.frames(str(folder))]
    assert frames == [(108, 0), (109, 0.1), (110, 0.2), (112, 0.4)]


def test_every_kind_of_pixel_becomes_bgr(reader, tmp_path):
    for n, image in enumerate([GREY, GREY.astype(np.uint16) * 257, np.dstack([GREY] * 4)]):
        (tmp_path / f"{n}.png").write_bytes(encode(image))
    images = np.array([frame.image for frame in reader.frames(str(tmp_path))])
    assert (images.shape, images.dtype) == ((3, 6, 8, 3), np.uint8)
    assert (images == 100).all()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (encode(GREY.T), "is 6×8, but the images before it are 8×6"),
        (b"", "cannot be decoded"),
        (encode(GREY)[:-20], "cannot be decoded"),
        (
            encode(np.random.default_rng(0).integers(0, 256, (99, 99), np.uint8), ".jpg")[:-3000],
            "cannot be decoded",
        ),
        (b"P5 8000 6000 255\n", "is too large"),
    ],
    ids=["other-size", "empty", "cut-png", "cut-jpeg", "huge"],
)
def test_a_bad_image_is_named(reader, until_error, tmp_path, content, cause, capfd):
    (tmp_path / "1.png").write_bytes(encode(GREY))
    (tmp_path / "2.png").write_bytes(content)
    frames, error = until_error(reader.frames(str(tmp_path)))
    assert len(frames) == 1
    assert error.startswith(f"{tmp_path}: 2.png {cause}")
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ([], "no numbered images"),
        (STRAYS, "no numbered images"),
        (["1.png", "1.jpg"], "more than one sequence"),
        (["image1.png", "mask2.png"], "more than one sequence"),
    ],
)
def test_a_folder_must_hold_one_sequence(reader, until_error, tmp_path, names, cause):
    for name in names:
        (tmp_path / name).write_bytes(encode(GREY))
    assert cause in until_error(reader.frames(str(tmp_path)))[1]


@pytest.mark.parametrize(
    "stems", [["0", "33", "67", "100"], ["1", "2", "40", "90"], ["9-58", "9-59", "10-00"], ["7"]]
)
def test_numbers_that_do_not_count_frames_only_give_the_order(stems):
    names = [f"{stem}.png" for stem in stems]
    assert number_images(reversed(names)) == list(enumerate(names))


@settings(derandomize=True, database=None, deadline=None)
@given(
    pattern=st.sampled_from(["{}.png", "{:03}.JPG", "fyc-90_1-{:03}.png", "frame{}_cam2.bmp"]),
    start=st.integers(0, 1000),
    stride=st.integers(1, 40),
    missing=st.sets(st.integers(1, 18), max_size=5),
    random=st.randoms(use_true_random=False),
)
def test_order_and_gaps_survive_any_listing(pattern, start, stride, missing, random):
    expected = [(n, pattern.format(start + n * stride)) for n in range(20) if n not in missing]
    names = [name for _, name in expected] + STRAYS
    random.shuffle(names)
    assert number_images(names) == expected
