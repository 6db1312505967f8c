import weakref
from dataclasses import replace

import cv2
import numpy as np
import pytest

from gaitwatch.gait.cycles import cycles_of
from gaitwatch.signatures.comparison import ComparisonParams
from gaitwatch.signatures.likelihood import SHORTLIST
from gaitwatch.signatures.method import MATCH_SCORE, UNKNOWN_SCORE, Enrolled, describe_all
from gaitwatch.signatures.population import GRAPH, SHIPPED
from gaitwatch.signatures.strips import Strips
from gaitwatch.synthetic import Scene, Walk, Walker, crossing
from gaitwatch_lab.walkers import watched
from support import SMALL, STRIPS, drawn_pass, true_bodies


def described(bodies):
    return describe_all(STRIPS, cycles_of(bodies))


def fit(*people):
    """Each is a list of passes."""
    return STRIPS.fit(
        [Enrolled(n, n, described(bodies)) for n, own in enumerate(people) for bodies in own]
    )


def both_ways(person):
    return [drawn_pass(person, take).bodies for take in (0, 1)]


def along(person, *path):
    return true_bodies(Walk(Walker.random(person), path))


@pytest.fixture(scope="module")
def four():
    """Everyone is enrolled walking to the right."""
    return fit(*([drawn_pass(person).bodies] for person in range(4)))


def score(fitted, bodies, hidden=()):
    is_hidden = np.isin(np.arange(len(fitted["starts"]) - 1), hidden)
    return STRIPS.score(fitted, described(bodies), is_hidden)


def with_backpack(body):
    silhouette = body.silhouette.copy()
    silhouette[28:58, round(body.axis) - 19 : round(body.axis)] = 255
    return replace(body, silhouette=silhouette)


def in_a_coat(body):
    silhouette = body.silhouette.copy()
    silhouette[24:84] = cv2.dilate(silhouette, np.ones((1, 7), np.uint8))[24:84]
    return replace(body, silhouette=silhouette)


@pytest.mark.parametrize("person", range(4))
@pytest.mark.parametrize(
    "probe",
    [
        pytest.param(lambda person: drawn_pass(person, 1).bodies, id="the other way"),
        pytest.param(lambda person: drawn_pass(person, 2).bodies[:13], id="one step"),
    ],
)
def test_the_right_person_ranks_first(four, person, probe):
    assert score(four, probe(person)).argmax() == person


def test_a_backpack_misleads_once_at_most_and_gives_no_wrong_name(four):
    probes = [list(map(with_backpack, drawn_pass(person, 2).bodies)) for person in range(4)]
    scores = np.array([score(four, probe) for probe in probes])
    assert (scores.argmax(1) == range(4)).sum() >= 3
    assert scores[~np.eye(4, dtype=bool)].max() < MATCH_SCORE


def test_evidence_adds_up_over_a_pass(four):
    bodies = drawn_pass(0, 2).bodies
    assert score(four, bodies)[0] > score(four, bodies[:13])[0] + 0.3


def test_someone_hidden_is_as_if_never_enrolled(four):
    bodies = drawn_pass(0, 2).bodies
    scores = score(four, bodies, hidden=[0])
    assert scores[0] == -np.inf
    three = fit(*([drawn_pass(person).bodies] for person in (1, 2, 3)))
    assert scores[1:] == pytest.approx(score(three, bodies), abs=1e-4)
    assert scores.max() < MATCH_SCORE


def test_someone_who_lives_alone_is_seldom_a_stranger_in_a_coat():
    probes = [list(map(in_a_coat, drawn_pass(person, 2).bodies)) for person in range(4)]
    scores = [score(fit(both_ways(person)), probe)[0] for person, probe in enumerate(probes)]
    assert sum(each < UNKNOWN_SCORE for each in scores) <= 1


def test_each_outfit_counts_without_blurring_the_others():
    plain, coated = drawn_pass(0, 2).bodies, list(map(in_a_coat, drawn_pass(0, 2).bodies))
    before = fit(both_ways(0))
    taught = fit([*both_ways(0), list(map(in_a_coat, drawn_pass(0, 3).bodies))])
    assert score(taught, coated)[0] > max(MATCH_SCORE, score(before, coated)[0] + 0.5)
    assert score(taught, plain)[0] > MATCH_SCORE


def test_twins_are_neither_named_nor_strangers():
    twins = fit(both_ways(0), [drawn_pass(0, take).bodies for take in (3, 4)])
    assert UNKNOWN_SCORE < score(twins, drawn_pass(0, 2).bodies).max() < MATCH_SCORE


def test_the_same_evidence_scores_less_among_more_people():
    scale = STRIPS.population.scale
    scores = [scale.scores(np.array([6.0]), people)[0] for people in (1, 10, 1000)]
    assert scores[0] > MATCH_SCORE > scores[2]
    assert scores == sorted(scores, reverse=True)


@pytest.mark.parametrize("people", [1, 10, 10_000])
def test_no_evidence_makes_no_stranger(people):
    assert UNKNOWN_SCORE <= STRIPS.population.scale.scores(np.zeros(1), people)[0] < MATCH_SCORE


def test_a_gallery_past_the_shortlist_still_ranks_everyone():
    people = SHORTLIST + 4
    fitted = fit(*([drawn_pass(person).bodies] for person in range(people)))
    for person in (0, people - 1):
        scores = score(fitted, drawn_pass(person, 1).bodies)
        assert scores.argmax() == person
        assert scores.max() > MATCH_SCORE
        assert len(set(scores[np.isfinite(scores)])) == people


def test_one_person_in_an_odd_view_leaves_strangers_strangers():
    def noticed(third):
        fitted = fit(both_ways(0), both_ways(1), third)
        strangers = (drawn_pass(person, 2).bodies for person in range(4, 12))
        return sum(score(fitted, bodies).max() < UNKNOWN_SCORE for bodies in strangers)

    for path in ([(-3, 9), (2, 5)], [(0.3, 9), (0.3, 5.5)]):
        assert noticed([along(2, *path)]) >= max(4, noticed(both_ways(2)) - 1)


@pytest.mark.parametrize("degrees", [-12, 12])
def test_a_rolled_camera_still_names_them(degrees):
    turn = cv2.getRotationMatrix2D((SMALL[0] / 2, SMALL[1] / 2), degrees, 0.9)
    scene = Scene([crossing(Walker.random(1), seed=7)], SMALL, 15)
    frames = (replace(f, image=cv2.warpAffine(f.image, turn, SMALL)) for f in scene.silhouettes())
    scores = score(fit(both_ways(0), both_ways(1)), watched(frames)[0].walk.bodies)
    assert scores[1] > MATCH_SCORE


@pytest.mark.parametrize(
    ("path", "degrees"),
    [([(-3, 6), (3, 6)], 90), ([(-2, 9), (1, 5.5)], 45), ([(-1, 5.5), (2, 9)], 135)],
)
def test_the_view_is_an_angle(path, degrees):
    azimuth, _ = STRIPS.population.signature(described(along(1, *path))).view
    assert np.degrees(azimuth) == pytest.approx(degrees, abs=20)


def test_a_runner_is_not_compared_with_walkers():
    scores = score(fit(both_ways(0)), drawn_pass(5, gait="run").bodies)
    assert UNKNOWN_SCORE <= scores[0] < MATCH_SCORE


def test_the_network_is_small():
    assert (SHIPPED / GRAPH).stat().st_size < 2_000_000


def test_only_other_parameters_change_the_name_of_the_cache():
    assert Strips().version == STRIPS.version
    assert Strips(params=ComparisonParams(temperature=1)).version != STRIPS.version


def test_a_description_is_made_once_and_ends_with_its_cycle():
    cycle = cycles_of(drawn_pass(0).bodies)[0]
    moments = weakref.ref(STRIPS.describe(cycle)["moments"])
    assert STRIPS.describe(cycle)["moments"] is moments()
    del cycle
    assert moments() is None
