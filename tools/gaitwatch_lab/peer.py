"""MediaPipe Pose's processor time a frame, for each video named. It runs in an environment of its own."""

import json
import sys
import time

import cv2
import mediapipe


def milliseconds(video: str) -> float:
    capture, spent_s, frames = (
        cv2.VideoCapture(video, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1]),
        0.0,
        0,
    )
    with mediapipe.solutions.pose.Pose(
        static_image_mode=False, model_complexity=1, enable_segmentation=True
    ) as pose:
        while (decoded := capture.read())[0]:
            image = cv2.cvtColor(decoded[1], cv2.COLOR_BGR2RGB)
            started_s = time.process_time()
            pose.process(image)
            spent_s, frames = spent_s + time.process_time() - started_s, frames + 1
    return 1e3 * spent_s / frames


if __name__ == "__main__":
    print(json.dumps({video: milliseconds(video) for video in sys.argv[1:]}))
