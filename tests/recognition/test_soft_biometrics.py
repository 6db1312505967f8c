from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaitwatch.gallery.store import Gallery, NewPass
from gaitwatch.recognition import soft_biometrics
from gaitwatch.recognition.attributes import ATTRIBUTES, attributes_of
from gaitwatch.synthetic import Scene, Walker, crossing
from gaitwatch.types import GaitwatchError
from support import SMALL, error_of, gaitwatch, true_bodies

WALKERS = {
    "height": replace(Walker(), height_m=1.95),
    "build": replace(Walker(), chest=1.3, belly=1.4),
    "legs": replace(Walker(), leg=0.565),
    "pace": replace(Walker(), cadence=135),
    "stride": replace(Walker(), stride=0.92, cadence=95),
    "arms": replace(Walker(), arm_swing=32),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Each stands out in the attribute that they are named after, at their own distance."""
    gallery = Gallery(tmp_path_factory.mktemp("described") / "g")
    for number, (name, walker) in enumerate(WALKERS.items()):
        gallery.add(
            name, [NewPass(true_bodies(crossing(walker, z=7 - number % 3 * 0.6)), "porch", SMALL)]
        )
    return gallery.folder


def first(folder, *words):
    return (
        gaitwatch("gallery", "search", "--gallery", folder, *words)
        .stdout.splitlines()[1]
        .split()[0]
    )


def test_each_attribute_is_greatest_in_the_one_who_has_most_of_it(folder):
    people, attributes = attributes_of(Gallery(folder), {})
    assert [people[n] for n in attributes.argmax(0)] == list(ATTRIBUTES)


def test_words_comparisons_several_descriptions_and_a_clip(folder, tmp_path, model):
    assert first(folder, "Very  tall.") == "height"
    assert first(folder, "slimmer than BUILD and much quicker than stride") == "pace"
    assert first(folder, "very heavy", "much broader than arms", "slim") == "build"
    Scene([crossing(WALKERS["arms"], seed=5)], SMALL, 15).write(tmp_path / "clip.mp4")
    assert first(folder, "short", "--clip", tmp_path / "clip.mp4") == "arms"
    assert "infers no sex, age" in error_of("gallery", "search", "--gallery", folder, "tall, young")


@pytest.mark.parametrize(
    ("account", "cause"),
    [
        ("tal", "did you mean tall"),
        ("taller", "than whom"),
        ("taller than Anna", "did you mean Ana"),
        (" ,", "empty"),
    ],
)
def test_a_wrong_account_is_explained(account, cause):
    with pytest.raises(GaitwatchError, match=cause):
        soft_biometrics.statements(account, ["Ana"])


@given(
    st.lists(
        st.sampled_from(["tall", "slower", " than ", "Ana", ",", " and ", "very ", "\0", "é", "-"])
    ).map("".join)
)
def test_any_account_gives_likelihoods_or_a_message(account):
    try:
        said = soft_biometrics.statements(account, ["Ana", "Bo"])
    except GaitwatchError:
        return
    assert (soft_biometrics.likelihoods(said, np.array([[1.0] * 6, [2, *[np.nan] * 5]])) < 0).all()
