import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import cv2
import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter
from onnxruntime import InferenceSession

from gaitwatch.inference import model_cache
from gaitwatch.inference.blazepose import GPU_BATCH, BlazePose
from gaitwatch.inference.convert import LANDMARKS
from gaitwatch.inference.estimator import ModelSettings
from gaitwatch.inference.masks import mask_in_frame, resample
from gaitwatch.inference.segmenter import shared_segmenter
from gaitwatch.synthetic import Scene, Walk, Walker
from gaitwatch.types import JOINTS, Box
from support import GAITWATCH, gaitwatch, iou

ORIGINAL = model_cache.original_path(ModelSettings().cache)
EMPTY = next(Scene([], duration_s=1).frames()).image[::2, ::2]


@pytest.fixture(scope="module")
def walker():
    scene = Scene([Walk(Walker(), [(-1, 6), (2, 6)])])
    frame = list(scene.frames())[20]
    (mask,) = scene.masks(frame.time_s)
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    return frame, mask, Box(x, y, x + width, y + height)


def test_the_conversion_gives_what_the_original_gives_on_tflite(model, walker):
    frame, _, box = walker
    side = 1.45 * box.height
    crop = resample(frame.image, (box.x - side / 2, box.y - side / 2), side / 256, (256, 256))
    image = (crop[None, ..., ::-1] / 255).astype(np.float32)
    original = Interpreter(str(ORIGINAL))
    original.allocate_tensors()
    original.set_tensor(original.get_input_details()[0]["index"], image)
    original.invoke()
    names = model_cache.MANIFEST.outputs
    expected = {
        names.get(out["name"]): original.get_tensor(out["index"])
        for out in original.get_output_details()
    }
    assert expected["presence"].item() > 0.9
    trunk, presence = (
        InferenceSession(model_cache.converted_path(ORIGINAL.parent, each))
        for each in ("trunk", "presence")
    )
    half_size, heatmaps, deepest = trunk.run(
        None, {"image": np.ascontiguousarray(image.transpose(0, 3, 1, 2))}
    )
    known = {"mask": model._masks(half_size)[:, None], "heatmaps": heatmaps}
    (known["presence"],) = presence.run(None, {presence.get_inputs()[0].name: deepest})
    for name in ("mask", "heatmaps", "presence"):
        wanted = (
            expected[name].transpose(0, 3, 1, 2) if expected[name].ndim == 4 else expected[name]
        )
        wanted = wanted[:, LANDMARKS] if name == "heatmaps" else wanted
        np.testing.assert_allclose(known[name], wanted, atol=1e-3 * abs(wanted).max())


def test_crops_in_a_batch_give_what_they_give_one_by_one_and_in_bands(model, walker):
    """As a GPU is given them. The processor stands in for it."""
    frame, _, box = walker
    boxes = [
        Box.around(box.x + 3 * n, box.y - n, box.width, box.height + 2 * n)
        for n in range(GPU_BATCH + 1)
    ]
    batching = BlazePose(ORIGINAL.parent)
    batching.is_batched = True
    for one, other in zip(
        model.outlines(frame, boxes), batching.outlines(frame, boxes), strict=True
    ):
        assert abs(one.silhouette.astype(int) - other.silhouette).max() <= 1
        np.testing.assert_allclose(one.joints, other.joints, atol=0.01)


def test_cameras_that_share_the_model_do_not_see_one_anothers_crops(model, walker):
    frame, _, box = walker
    boxes = [box, Box.around(560, box.y, box.width, box.height)] * 10
    with ThreadPoolExecutor(2) as cameras:
        presences = [found[1] for found in cameras.map(partial(model.find, frame), boxes)]
    assert presences == [model.find(frame, each)[1] for each in boxes[:2]] * 10


@pytest.mark.parametrize("method", ["find", "outlines", "segment"])
def test_mask_and_joints_lie_on_the_person(model, walker, method):
    frame, truth, box = walker
    body = {
        "find": lambda: model.find(frame, box)[0],
        "outlines": lambda: model.outlines(frame, [box])[0],
        "segment": lambda: shared_segmenter().segment(frame, box, EMPTY)[0],
    }[method]()
    assert iou(mask_in_frame(body, truth.shape) > 127, truth) > 0.9
    heights = {
        name: (y - box.top) / box.height
        for name, (_, y, _) in zip(JOINTS, body.joints, strict=True)
    }
    assert heights["nose"] < 0.15 < heights["left_shoulder"] < 0.3 < heights["left_hip"] < 0.6
    assert 0.6 < heights["right_knee"] < 0.8 < heights["right_ankle"] < 1


def test_an_empty_crop_is_no_person(model, walker):
    frame, _, box = walker
    beside = Box.around(560, box.y, box.width, box.height)
    assert model.find(frame, beside)[1] < 0.2 < 0.9 < model.find(frame, box)[1]
    assert shared_segmenter().segment(frame, beside, EMPTY)[1] < 0.2


def test_two_processes_fill_an_empty_cache_from_a_copied_file(model, tmp_path):
    command = [
        *GAITWATCH,
        "model",
        "fetch",
        "--from",
        ORIGINAL,
        "--set",
        f"model.cache={tmp_path / 'cache'}",
    ]
    assert [run.wait() for run in [subprocess.Popen(command) for _ in range(2)]] == [0, 0]
    assert model_cache.is_ready(tmp_path / "cache")


def test_a_damaged_conversion_is_made_again_with_no_download(model, tmp_path):
    cache = shutil.copytree(ORIGINAL.parent, tmp_path / "cache")
    model_cache.converted_path(cache, "mask").write_bytes(b"rot")
    assert not model_cache.is_ready(cache)
    gaitwatch("model", "fetch", "--set", f"model.cache={cache}", env={"PIP_NO_INDEX": "1"})
    assert model_cache.is_ready(cache)


def test_another_file_is_refused(tmp_path):
    (tmp_path / "other.tflite").write_bytes(b"other")
    done = gaitwatch(
        "model",
        "fetch",
        "--from",
        tmp_path / "other.tflite",
        "--set",
        f"model.cache={tmp_path}",
        status=2,
    )
    assert "SHA-256" in done.stderr


def test_with_no_index_the_error_says_how_to_work_offline(tmp_path):
    done = gaitwatch(
        "model", "fetch", "--set", f"model.cache={tmp_path}", env={"PIP_NO_INDEX": "1"}, status=2
    )
    assert "model fetch --from FILE" in done.stderr.splitlines()[-1]
