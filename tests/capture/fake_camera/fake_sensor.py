"""Camera modules with their real modes. The fake camera's frames are all that the sensor sees.

FAKE_CAMERA_SENSOR  imx219 (Camera Module 2), imx708 (Module 3), ov9281 (monochrome) or webcam; by
                    default, one with a single mode in the shape of the video
FAKE_CAMERA_CALLS   a file that gets a word for each call that changes the camera's state,
                    or maps its picture
"""

import os
from pathlib import Path

import cv2

NAME = os.environ.get("FAKE_CAMERA_SENSOR")
# Each mode's size, its top rate, and the part of the sensor it shows: left, top, width, height.
MODES = {
    "imx219": [
        ((640, 480), 103.33, (1000, 752, 1280, 960)),
        ((1640, 1232), 41.85, (0, 0, 3280, 2464)),
        ((1920, 1080), 47.57, (680, 692, 1920, 1080)),
        ((3280, 2464), 21.19, (0, 0, 3280, 2464)),
    ],
    "imx708": [
        ((1536, 864), 120.13, (768, 432, 3072, 1728)),
        ((2304, 1296), 56.03, (0, 0, 4608, 2592)),
        ((4608, 2592), 14.35, (0, 0, 4608, 2592)),
    ],
    "ov9281": [((640, 400), 247.83, (0, 0, 1280, 800)), ((1280, 800), 114.93, (0, 0, 1280, 800))],
}


def note(word):
    with Path(os.environ.get("FAKE_CAMERA_CALLS", os.devnull)).open("a") as calls:
        print(word, file=calls)


def modes_of(camera):
    size = tuple(
        10 * int(camera.get(side)) for side in (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT)
    )
    return MODES.get(NAME, [(size, 60.0, (0, 0, *size))])


def seen(image, modes, crop):
    left, top, width, height = (round(each * image.shape[1] / modes[-1][0][0]) for each in crop)
    return image[top : top + height, left : left + width]
