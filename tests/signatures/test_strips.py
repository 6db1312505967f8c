from dataclasses import replace

import numpy as np
import pytest

from gaitwatch.gait.cycles import cycles_of
from gaitwatch.signatures import normalisation, resemblance
from gaitwatch.signatures.method import Enrolled, describe_all
from gaitwatch.signatures.params import DEFAULTS, StripsParams, TemplateParams
from gaitwatch.signatures.strips import Strips
from gaitwatch.synthetic import Walk, Walker
from support import STRIPS, drawn_pass, true_bodies


def described(bodies):
    return describe_all(STRIPS, cycles_of(bodies))


@pytest.fixture(scope="module")
def fitted():
    """Everyone is enrolled walking to the right."""
    walks = [drawn_pass(person).bodies for person in range(4)]
    return STRIPS.fit(
        [Enrolled(n, n, described(b), lambda b=b: cycles_of(b)) for n, b in enumerate(walks)]
    )


def score(fitted, bodies, hidden=(), method=STRIPS):
    is_hidden = np.isin(np.arange(len(fitted["crowding"])), hidden)
    return method.score(fitted, described(bodies), is_hidden)


def with_backpack(body):
    silhouette = body.silhouette.copy()
    silhouette[28:58, round(body.axis) - 19 : round(body.axis)] = 255
    return replace(body, silhouette=silhouette)


@pytest.mark.parametrize("person", range(4))
@pytest.mark.parametrize(
    "probe",
    [
        pytest.param(lambda person: drawn_pass(person, 1).bodies, id="the other way"),
        pytest.param(lambda person: drawn_pass(person, 2).bodies[:13], id="one step"),
        pytest.param(
            lambda person: list(map(with_backpack, drawn_pass(person, 2).bodies)),
            id="with a backpack",
        ),
    ],
)
def test_the_right_person_ranks_first(fitted, person, probe):
    assert score(fitted, probe(person)).argmax() == person


def test_evidence_adds_up_over_a_pass(fitted):
    bodies = drawn_pass(0, 2).bodies
    assert score(fitted, bodies)[0] > score(fitted, bodies[:13])[0] + 1


def test_someone_hidden_is_neither_ranked_nor_a_rival(fitted):
    scores = score(fitted, drawn_pass(0, 2).bodies, hidden=[0])
    assert scores[0] == -np.inf
    assert np.isfinite(scores[1:]).all()
    assert scores.max() < 3


def test_a_shortlist_gives_the_best_the_score_that_a_full_search_does():
    walks = [drawn_pass(person).bodies for person in range(12)]
    method = Strips(StripsParams(templates=TemplateParams(compare_all_up_to=0, shortlists=(7, 2))))
    quick = method.fit(
        [Enrolled(n, n, described(b), lambda b=b: cycles_of(b)) for n, b in enumerate(walks)]
    )
    assert "body.basis" in quick
    full = {name: array for name, array in quick.items() if not name.endswith("basis")}
    for person in range(4):
        bodies = drawn_pass(person, 1).bodies
        short, whole = (score(each, bodies, method=method) for each in (quick, full))
        assert short.argmax() == whole.argmax() == person
        assert short.max() == pytest.approx(whole.max(), abs=0.1)


@pytest.mark.parametrize(
    ("oddity", "spread", "people", "is_named"),
    [(-3, 0.15, 7, True), (-1.5, 0.15, 7, False), (-3, 0.3, 7, False), (-3, 0.15, 1000, False)],
    ids=["plainly", "an odd outfit", "people of two kinds", "among very many"],
)
def test_a_high_cosine_names_someone_unless_the_gallery_gives_a_doubt(
    oddity, spread, people, is_named
):
    params = DEFAULTS.resemblance
    cosines = np.array([[0.2, 0.6], [0, 0]])
    oddities = np.full((2, 2), oddity) * np.sum(params.readings, 1)
    assert (resemblance.scores(cosines, oddities, spread, people, 0, params)[0] >= 3) == is_named


def test_cosines_are_about_the_mean_of_like_views_only():
    """About the mean of side and front views together, all side views would seem alike."""
    sides = [drawn_pass(person).bodies for person in range(6)]
    fronts = [
        true_bodies(Walk(Walker.random(person), [(0.3, 9), (0.3, 5.5)])) for person in range(6)
    ]
    enrolled = [
        Enrolled(n, 2 * n + view, described(b), lambda b=b: cycles_of(b), view, head_on=bool(view))
        for n in range(6)
        for view, b in enumerate([sides[n], fronts[n]])
    ]
    mixed = STRIPS.fit(enrolled) | {"caution": np.array(0)}
    alone = STRIPS.fit([replace(each, group=each.person) for each in enrolled[::2]], mixed)
    for person in (0, 7, 8):
        bodies = drawn_pass(person, 1).bodies
        assert score(mixed, bodies).argmax() == score(alone, bodies).argmax()
    assert mixed["spreads"][0] == pytest.approx(alone["spreads"][0], abs=0.005)


def test_the_same_distance_scores_less_among_look_alikes_and_among_many():
    def score(between, people):
        probe = np.array([-3.0, *[between] * (people - 1)])
        crowding = normalisation.crowding(probe[1:], DEFAULTS.normalisation)
        return normalisation.scores(probe, crowding, people, DEFAULTS.normalisation)[0]

    assert score(-2.9, 10) < score(-2.3, 10) - 1
    assert score(-2.34, 100) < score(-2.34, 10) < score(-2.34, 1)


def test_only_other_parameters_change_the_name_of_the_cache():
    assert Strips(StripsParams()).version == STRIPS.version == "strips-3"
    assert Strips(StripsParams(templates=TemplateParams(sketch_length=9))).version != STRIPS.version
