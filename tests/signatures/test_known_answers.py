"""Each classic method, on a case whose answer can be worked out."""

import itertools
from dataclasses import replace

import cv2
import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator
from scipy import linalg, stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from gaitwatch.signatures.classic import (
    areas,
    arma,
    baseline,
    cnn,
    condensation,
    contour,
    differential,
    dtw,
    eigengait,
    ellipses,
    entropy,
    flow,
    gei,
    hmm,
    hough,
    joint_pca,
    keyframes,
    moments,
    oscillator,
    paths,
    pdm,
    pendulum,
    procrustes,
    shape_hmm,
    skeleton,
    stride,
    symmetry,
    trapezoids,
    walk_run,
    widths,
    zernike,
)
from gaitwatch.signatures.classic.common import body, classifiers, fusion, legs, markov
from gaitwatch.signatures.classic.common.outlines import profile
from gaitwatch.signatures.classic.common.samples import Samples, fourier_terms
from gaitwatch.signatures.shapes import COLUMNS, HEIGHT, ROWS, TOP

approx = pytest.approx
PHASES = (np.arange(48) + 0.01) / 24  # two steps
RANDOM = np.random.default_rng(0)


def sampled(rows, phases=PHASES, step_s=0.5, speed=0.8, running=0):
    return Samples(
        np.array(rows), phases, phases * step_s, np.tile([step_s, speed, running], (len(phases), 1))
    )


def box(left, right, top=8, bottom=56):
    mask = np.zeros((ROWS, COLUMNS), np.float32)
    mask[top:bottom, left:right] = 1
    return mask


def drawn(polygons):
    """From complex corners, in body heights."""
    fine = np.zeros((8 * ROWS, 8 * COLUMNS), np.float32)
    for corners in polygons:
        points = 8 * (np.array(corners) * HEIGHT + complex(COLUMNS / 2, TOP)) - 0.5 - 0.5j
        cv2.fillConvexPoly(
            fine, np.rint(np.column_stack([points.real, points.imag])).astype(np.int32), 1
        )
    return cv2.resize(fine, (COLUMNS, ROWS), interpolation=cv2.INTER_AREA)


def limb(start, slant, length, near, far):
    way = 1j * np.exp(-1j * slant)
    end = start + length * way
    return [
        start + 0.5j * near * way,
        end + 0.5j * far * way,
        end - 0.5j * far * way,
        start - 0.5j * near * way,
    ]


def disc(radius, centre=0.5j):
    return drawn([centre + radius * np.exp(2j * np.pi * np.arange(200) / 200)])


def blinking(share=0.5):
    """A bar that is wider for that share of each step."""
    return sampled([box(10, 30 if phase % 1 < share else 20) for phase in PHASES])


def swinging(thigh=0.4, shin=0.5, lag=0.0, second=0.0):
    """Skeletons whose legs are pendulums."""

    def leg(turns):
        angle = 2 * np.pi * turns
        knee = 0.47j + 0.25j * np.exp(
            -1j * (0.1 + thigh * np.cos(angle) + second * np.cos(2 * angle))
        )
        return knee, knee + 0.2j * np.exp(-1j * shin * np.cos(angle - lag))

    rows = []
    for phase in PHASES % 1:
        front, rear = (leg(phase / 2), leg(phase / 2 + 0.5))[:: 1 if phase < 0.5 else -1]
        rows.append([0.06j, 0.18j, 0.47j, front[0], rear[0], front[1], rear[1]])
    return sampled(rows)


def slants(walk):
    return replace(walk, rows=legs.angles(walk.rows))


def test_the_energy_is_the_share_of_the_step_however_it_was_sampled():
    uneven = np.sort(np.append(PHASES, RANDOM.uniform(0.1, 0.2, 30)))
    image = gei.energy(
        sampled([box(10, 30 if phase % 1 < 0.25 else 20) for phase in uneven], uneven)
    )
    assert image[30, [5, 15, 25]] == approx([0, 1, 0.25], abs=0.06)  # a plain mean gives 0.54


def test_entropy_is_one_bit_where_a_pixel_is_on_half_of_the_time():
    assert entropy.entropy(blinking())[30, [5, 15, 25]] == approx([0, 0, 1], abs=0.01)


def test_the_differential_counts_two_changes_in_eight():
    assert differential.differences(blinking())[30, [5, 15, 25]] == approx([0, 0, 0.25])


def test_the_network_gives_what_onnx_itself_computes():
    image = gei.energy(blinking())[None, None]
    ((expected,),) = ReferenceEvaluator(onnx.load_from_string(cnn.SHIPPED.read_bytes())).run(
        None, {"image": image}
    )
    assert cnn.cue_with(None)[1].summarise(blinking()) == approx(
        expected / np.linalg.norm(expected), abs=1e-4
    )


def test_the_baseline_finds_the_shift_and_takes_the_median():
    assert baseline.overlaps(box(10, 20).reshape(1, -1), box(15, 25).reshape(1, -1)) == approx(
        1 / 3
    )
    shifted = np.roll(np.eye(8), 3, 1)
    assert baseline.similarity(np.vstack([0.9 * shifted, 0.5 * shifted, 0.1 * shifted])) == approx(
        0.5
    )


def test_key_frames_correlate_as_their_overlap_at_the_best_shift():
    matcher = keyframes.CUE.matcher
    fitted = matcher.fit([np.array([box(10, 20)] * 2)], np.array([0]))
    assert np.exp(-matcher.similarities(fitted, np.array([box(13, 23)] * 2))) == approx(
        1 - 8 / 10, abs=1e-5
    )


def test_the_self_similarity_of_poses_is_the_area_between_them():
    plot = eigengait.self_similarity(blinking()).mean((1, 2)) * ROWS * COLUMNS
    pairs = dict(zip(itertools.combinations(range(7), 2), plot, strict=True))
    assert [pairs[1, 2], pairs[1, 4], pairs[1, 6]] == approx([0, 480, 960], abs=8)


def test_areas_under_the_masks():
    found = areas.areas(box(20, 26, 8, 12)[None])[0]
    assert {n: area for n, area in enumerate(found) if area} == {4: 8, 5: 16, 37: 16, 38: 8}


def test_symmetry_peaks_on_the_axis_of_a_bar():
    bar = box(11, 18, 20, 38)
    assert symmetry.symmetry(bar, bar)[25:33].sum(0).argmax() == 14


def test_cartesian_moments_of_a_rectangle_and_of_one_that_sways():
    pixel = 2 / HEIGHT
    found = moments.central_moments(box(10, 20)[None])[0]
    assert [found[0, 0], found[0, 2], found[1, 1]] == approx(
        [480, 480 * 99 / 12 * pixel**2, 0], abs=1e-4
    )
    # Area 1 + sin and velocity -sin, whose product has a mean.
    sines, cosines = np.sin(2 * np.pi * PHASES), np.cos(2 * np.pi * PHASES)
    walk = sampled(
        [
            disc(0.15, 0.5j + 0.1 * cosine) * (1 + 0.5 * sine)
            for sine, cosine in zip(sines, cosines, strict=True)
        ]
    )
    still, across, down = moments.velocity_moments(walk, lambda masks: masks.sum((1, 2)))
    assert [across / still, down / still] == approx(
        [-0.5 * 0.5 * 0.2 * 2 * np.pi, 0], rel=0.22, abs=0.01
    )


def test_zernike_moments_of_a_disc():
    rows, columns = (np.indices((200, 200)) + 0.5) / 100 - 1
    inside = np.hypot(rows, columns) < 0.5
    found = dict(zip(zernike.ORDERS, zernike.zernike(inside[None].astype(float))[0], strict=True))
    assert [found[0, 0], found[2, 0], found[2, 2]] == approx(
        [0.25, 3 * 0.25 * (0.25 - 1), 0], abs=0.003
    )


def test_flow_has_the_speed_and_the_phase_of_the_motion():
    before, after = disc(0.12), disc(0.12, 0.5j + 2 / HEIGHT)
    assert (flow.flow(before, after)[..., 0] * before).sum() / before.sum() == approx(2, rel=0.2)
    found = flow.phases(
        sampled([disc(0.12, 0.5j + 0.06 * np.sin(2 * np.pi * phase)) for phase in PHASES])
    )
    _, cosine, sine = found.reshape(3, 4, flow.BANDS, 3)[:, 2, :, 0].sum(1)
    # Half a pose behind the velocity.
    assert np.angle(cosine + 1j * sine) == approx(-np.pi / flow.PHASES, abs=0.1)


def test_a_disc_unwraps_to_a_line_and_a_square_to_its_diagonal():
    round_one, square = contour.unwrapped(np.array([disc(0.3), box(4, 40, 14, 50)]))
    assert round_one == approx(1, abs=0.03)
    assert square.max() / square.min() == approx(2**0.5, rel=0.03)


def test_procrustes_ignores_place_size_and_turn():
    shape, other = RANDOM.normal(size=(2, 20, 2)) @ [1, 1j]
    mean = procrustes.mean_shape(np.array([shape, 3j * shape + 5, (1 - 2j) * shape - 1j]))
    assert procrustes.distances(mean[None], procrustes.mean_shape(shape[None])) == approx(
        0, abs=1e-9
    )
    assert procrustes.distances(mean[None], procrustes.mean_shape(other[None])) > 0.7


def test_the_point_model_finds_the_one_way_in_which_shapes_vary():
    mean, mode = RANDOM.normal(size=(2, 40))
    model = pdm.shape_model(mean + np.outer(np.linspace(-1, 1, 9), mode))
    assert model["shape"] == approx(mean)
    assert abs(np.corrcoef(model["modes"].T, mode)) == approx(np.ones((2, 2)))


def test_the_ellipse_of_a_rectangle():
    wide, tall = (10**2 - 1) / 12, (48**2 - 1) / 12
    expected = [14.5, 31.5, (wide + tall) ** 0.5, (tall - wide) / (tall + wide), 0]
    assert ellipses.ellipse(box(10, 20)[None])[0] == approx(expected, abs=1e-4)
    assert ellipses.regions(box(10, 20, 0, 64)[None]).reshape(7, 5)[:, 0] == approx(
        [14.5, *[17, 12] * 3], abs=0.01
    )


def test_warping_forgives_timing_and_nothing_else():
    early, late = np.array([[0, 1, 2, 2, 2, 0], [0, 0, 0, 1, 2, 0]], float)[..., None]
    assert dtw.warped_distances(np.array([late, early + 7]), early)[0] == 0
    assert dtw.warped_distances(np.full((1, 6, 1), 3.0), np.zeros((6, 1))) == approx(3)


def test_the_forward_sum_is_that_over_every_path():
    means = np.array([0.0, 1, 3])
    staying = np.array([0.6, 0.5, 0.8])
    sequence = np.array([0.1, 0.8, 1.4, 2.5, 3])
    total = 0
    for moves in (each for each in itertools.product((0, 1), repeat=4) if sum(each) == 2):
        states = np.cumsum([0, *moves])
        chances = np.where(moves, 1 - staying[states[:-1]], staying[states[:-1]])
        total += chances.prod() * stats.norm.pdf(sequence, means[states]).prod()
    emitted = markov.emissions(sequence[None, :, None], means[None, :, None], np.ones((1, 3, 1)))
    assert markov.forward(emitted, staying[None])[-1, 0, 0, -1] == approx(np.log(total))


def test_a_markov_model_learns_stances_of_unequal_length():
    sizes = np.repeat([14, 18, 22, 26, 30], [1, 3, 2, 2, 2])
    steps = np.array([profile(np.array([box(10, size) for size in sizes]))] * 4, float)
    means, _, staying = markov.trained(
        steps, shape_hmm.CUE.matcher.states, np.full(steps.shape[-1], 1e-3)
    )
    assert means == approx(steps[0, [0, 1, 4, 6, 8]], abs=0.003)
    assert staying[1] == approx(2 / 3, abs=0.02)


def test_a_straight_leg_has_no_knee_angle_and_its_shin_for_elevation():
    points = np.array([[0.06j, 0.18j, 0.47j, 0.72j, 0.72j, 0.92j, -0.2 + 0.72j]])
    assert hmm.knees(points)[0] == approx([0, np.pi / 2, 0.2, 0])


def test_arma_finds_the_poles_and_the_angles():
    turns = 2 * np.pi * np.arange(12) / 12
    one, other = np.column_stack([np.cos(turns), np.sin(turns), np.ones(12)]) @ RANDOM.normal(
        size=(2, 3, 9)
    )
    assert sorted(np.angle(np.linalg.eigvals(arma.identified(one)[0]))) == approx(
        [-turns[1], 0, turns[1]], abs=1e-6
    )
    (first, _), (second, _) = arma.observable(one), arma.observable(other)
    expected = (np.sin(linalg.subspace_angles(first, second)) ** 2).sum()
    assert arma.distances(np.array([first, second]), second, np.ones(3)) == approx(
        [expected, 0], abs=1e-9
    )


def test_stride_parameters_at_full_stride():
    walk = swinging(thigh=0.3, shin=0.3)
    found = stride.parameters(replace(walk, rows=stride.lengths(walk.rows)))
    assert found[[0, 1, 3]] == approx([0.41, 0.45, 0.9 * np.sin(0.3)], rel=0.04)
    assert found[-2:] == approx([120, 0.8])


@pytest.mark.parametrize("slant", [0, 0.4])
def test_a_tapering_limb_has_its_widths_at_any_slant(slant):
    mask = drawn([limb(0.2j, slant, 0.5, 0.16, 0.06)])[20:36]
    at = (np.array([20.5, 35.5]) - TOP) / HEIGHT - 0.2
    assert widths.quadrilateral(mask[None])[0] == approx(0.16 - 0.2 * at / np.cos(slant), abs=0.005)


def test_the_harmonics_of_a_pendulum():
    found = pendulum.weighted_magnitudes(slants(swinging(thigh=0.4, second=0.1)))
    assert found == approx([0.1, 0.4, 0.1, 0, 0, 0, 0, 0, 0, 2], abs=0.01)


@pytest.mark.parametrize("running", [0, 1])
def test_the_gain_and_lag_of_a_forced_shin(running):
    walk = slants(swinging(thigh=0.4, shin=0.6, lag=0.3))
    found = oscillator.signature(
        replace(walk, paces=np.tile([0.35, 1.5, running], (len(PHASES), 1)))
    )
    assert complex(*found[-3:-1]) == approx(1.5 * np.exp(-0.3j), abs=0.01)


def test_a_run_is_found_from_a_walk_by_the_mapping_of_others():
    walks = RANDOM.normal(size=(4, 6, 2)) @ [1, 1j]
    factors = 1.6 * np.exp(1j * RANDOM.uniform(1, 3, 6))
    assert walk_run.mapping(walks, walks * factors) == approx(factors, abs=1e-3)
    enrolled = [np.append(walk, 0) for walk in walks]
    enrolled += [np.append(walk * factors, 1) for walk in walks[:2]]
    matcher = walk_run.CUE.matcher
    fitted = matcher.fit(enrolled, np.array([0, 1, 2, 3, 0, 1]))
    found = matcher.similarities(fitted, np.append(walks[3] * factors, 1))
    assert found[3] > found[:3].max() + 4


def test_motions_that_differ_in_one_way_have_one_component():
    motions = np.array([joint_pca.motion(swinging(thigh=size)) for size in (0.2, 0.3, 0.5)])
    mean, axes = classifiers.principal_axes(motions, 5)
    first, second, third = (motions - mean) @ axes[:, 0]
    assert (axes.shape[1], (third - second) / (second - first)) == (1, approx(2))


def test_an_elliptic_path_has_one_harmonic():
    turns = np.arange(40) / 40
    path = 1 + 2j + 0.3 * np.cos(2 * np.pi * turns) + 0.1j * np.sin(2 * np.pi * turns)
    assert paths.descriptors(turns, path[:, None], 2) == approx(
        np.array([[1, 2], [0.3, -0.1j], [0, 0]]), abs=0.007
    )


def test_a_cyclogram_of_two_sines_is_an_ellipse():
    area, _ = skeleton.area_and_length(
        skeleton.cyclogram(swinging(thigh=0.4, shin=0.5, lag=0.6), 200)
    )
    assert area == approx(np.pi * 0.4 * 0.5 * np.sin(0.6), rel=0.05)


def figure(thighs, shins):
    hip, parts = 0.47j, [limb(0.02j, 0, 0.47, 0.13, 0.13)]
    for thigh, shin in zip(thighs, shins, strict=True):
        knee = hip + 0.245j * np.exp(-1j * thigh)
        parts += [limb(hip, thigh, 0.245, 0.11, 0.08), limb(knee, shin, 0.26, 0.08, 0.05)]
    return drawn(parts)


def test_the_skeleton_and_the_trapezoids_of_a_drawn_figure():
    masks = np.array([figure([0.4, -0.3], [0.2, -0.6]), disc(0.3)])
    assert legs.angles(legs.from_masks(masks))[0].T.ravel() == approx(
        [0.4, -0.3, 0.2, -0.6], abs=0.12
    )
    pose, blob = trapezoids.fitted(masks)
    assert pose[body.SLANTS] == approx([0, 0.4, -0.3, 0.2, -0.6], abs=0.08)
    assert pose[body.WIDTHS][[0, 3, 4]] == approx([0.13, 0.08, 0.05], abs=0.02)
    assert blob[-1] > 3 * pose[-1]


# Spectra that are far from the usual walk: the mean, three cosines and three sines.
THIGH = np.array([0.05, 0.46, -0.08, 0, 0.16, 0.05, -0.04])
SHIN = np.array([-0.36, 0.3, 0.12, 0, -0.27, 0.12, 0.04])


def striding():
    """Samples of a drawn figure whose legs follow those spectra, and its true slants."""
    terms = fourier_terms(legs.stride_shares(PHASES), 3)
    crown_and_soles = box(18, 26, TOP, TOP + 3) + box(16, 28, TOP + HEIGHT - 2, TOP + HEIGHT)
    masks = np.maximum(list(map(figure, terms @ THIGH, terms @ SHIN)), crown_and_soles)
    return sampled(masks), np.stack([terms @ THIGH, terms @ SHIN], -1)


def test_the_edges_of_a_leaning_bar():
    edges = hough.edges_of(drawn([limb(0.3j, 0.3, 0.8, 0.1, 0.1)])[None])
    middle = abs(edges.points.imag - 0.7) < 0.2
    assert ((edges.points - 0.3j) * np.exp(0.3j)).real[middle] == approx(
        0.05 * edges.sides[middle], abs=0.004
    )
    assert edges.slants[middle].mean() == approx(0.3, abs=0.04)


def test_specks_do_not_move_the_crown_or_the_soles():
    speckled = np.maximum(box(15, 25, 5, 59), box(20, 22, 2, 62))
    assert hough.crown_and_soles(speckled[None]) == approx((0.05, 0.95), abs=1e-4)


@pytest.mark.parametrize("spoilt", [False, True])
def test_votes_find_the_spectra_even_with_gaps_and_specks(spoilt):
    walk, _ = striding()
    if spoilt:
        random = np.random.default_rng(0)
        lost = random.random((len(PHASES), ROWS // 4, 1)).repeat(4, 1) < 0.3
        specks = random.random(walk.rows.shape) < 0.03
        walk = replace(walk, rows=np.maximum(walk.rows * ~lost, specks))
    thigh, shin, build = hough.gathered(walk)
    assert thigh.spectrum == approx(THIGH, abs=0.04)
    assert shin.spectrum == approx(SHIN, abs=0.07)
    assert build[1:7].reshape(2, 3).sum(0)[1:] == approx([0.094, 0.085], abs=0.015)


def test_votes_mend_the_timing():
    walk, _ = striding()
    times_s = np.arange(4 * len(PHASES)) / 48
    true = 2 * times_s + PHASES[0]
    drift = np.linspace(-0.2, 0.2, len(true))
    longer = sampled(np.tile(walk.rows, (4, 1, 1))[::3], (true + drift)[::3])
    thigh, _, _ = hough.gathered(replace(longer, times_s=times_s[::3]))
    errors = (2 * thigh.shares[:, 0] - true[::3] + 0.5) % 1 - 0.5
    assert errors.std() < drift.std() / 2


def test_particles_follow_the_masks_and_not_just_their_model():
    walk, truth = striding()
    rows = condensation.tracked(walk)
    blind = condensation.tracked(replace(walk, rows=np.zeros_like(walk.rows)))
    seeing, guessing = (
        np.mean((body.leg_slants(each) - truth) ** 2) ** 0.5 for each in (rows, blind)
    )
    assert seeing < 0.06 < 0.1 < guessing
    assert (condensation.tracked(walk) == rows).all()


def test_a_longer_stride_stays_longer_as_the_particles_move_on():
    strides = condensation.learnt("walk")
    swing = np.zeros((5, 9))
    swing[1, 1] = 1  # the first thigh's cosine
    only_swing = strides._replace(covariance=np.outer(swing, swing))
    _, gains, _ = condensation.dynamics(only_swing, np.array([0, 1 / 3, 1]))
    assert gains[:, 2, 2] == approx([0, 0.5, -2], abs=0.005)  # the ratios of the cosines


def test_the_static_shape_ignores_place_and_lean_but_not_girth():
    def shape(*parts):
        edges = procrustes.configurations(drawn([limb(*parts)])[None]).real
        return condensation.static_shape(edges)

    slim = shape(-0.1j, 0, 1.3, 0.2, 0.1)
    assert shape(-0.1 - 0.1j, 0.1, 1.3, 0.2, 0.1) == approx(slim, abs=0.001)
    assert shape(-0.1j, 0, 1.3, 0.3, 0.15) == approx(1.5 * slim, rel=0.08)


CLASSES = np.repeat(range(4), 8)
POINTS = (RANDOM.normal(size=(32, 5)) + np.eye(5)[CLASSES] * 2).astype("f4")
PROBES = RANDOM.normal(size=(60, 5)) + 0.5


def firsts(name):
    matcher = classifiers.CLASSIFIERS[name]
    fitted = matcher.fit(list(POINTS), CLASSES)
    return np.array([matcher.similarities(fitted, probe).argmax() for probe in PROBES.astype("f4")])


def test_classifiers_choose_as_scikit_learn_does():
    nearest = KNeighborsClassifier(1).fit(POINTS, CLASSES).predict(PROBES)
    votes = KNeighborsClassifier(3).fit(POINTS, CLASSES).predict_proba(PROBES)
    assert (firsts("nearest") == nearest).all()
    assert (firsts("pca") == nearest).all()
    assert (firsts("knn") == np.where(votes.max(1) > 0.5, votes.argmax(1), nearest)).all()
    forest = RandomForestClassifier(classifiers.Forest().trees, random_state=0).fit(POINTS, CLASSES)
    assert (firsts("forest") == forest.predict(PROBES)).all()
    margins = [
        SVC(kernel="linear", C=100).fit(POINTS, each == CLASSES).decision_function(PROBES)
        for each in range(4)
    ]
    assert (firsts("svm") == np.argmax(margins, 0)).all()
    axes = replace(classifiers.CLASSIFIERS["canonical"], shrinkage=0).fit(list(POINTS), CLASSES)[
        "axes"
    ]
    expected = LinearDiscriminantAnalysis().fit(POINTS, CLASSES).scalings_
    assert linalg.subspace_angles(axes, expected).max() < 0.01


def test_each_rule_of_fusion_favours_someone_else():
    scores = np.array([[12, 2.0, 2.5, 0], [-2, 2.0, 2.5, 2.2], [0, 2.0, 0.5, 0.2]])
    found = {
        name: rule(scores, np.array([0, 0, 1])).argmax() for name, rule in fusion.RULES.items()
    }
    assert found == {"sum": 0, "product": 1, "rank": 2, "likelihood": 1}


def test_likelihood_weights_are_the_separations_over_the_variances():
    noise = RANDOM.normal(size=(2, 2, 20000)) * [[1], [2]]
    assert fusion.likelihood_weights(noise[0] + 3, noise[1]) == approx([3 / 1.1, 3 / 4.1], rel=0.05)
