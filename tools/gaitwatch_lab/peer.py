"""MediaPipe Pose's processor time a frame on a video. It runs in an environment of its own."""

import sys
import time

import cv2
import mediapipe


def milliseconds(video: str) -> float:
    """The mean over the video's frames, without decoding."""
    capture = cv2.VideoCapture(video, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    spent_s = []
    with mediapipe.solutions.pose.Pose(
        static_image_mode=False, model_complexity=1, enable_segmentation=True
    ) as pose:
        while (decoded := capture.read())[0]:
            image = cv2.cvtColor(decoded[1], cv2.COLOR_BGR2RGB)
            started_s = time.process_time()
            pose.process(image)
            spent_s.append(time.process_time() - started_s)
    return 1e3 * sum(spent_s) / len(spent_s)


if __name__ == "__main__":
    print(milliseconds(sys.argv[1]))
