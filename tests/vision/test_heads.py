"""Validation, calibration and merging, on made-up features whose truth is known."""

import dataclasses

import numpy as np
import pytest

from roomfix.core.progress import silently
from roomfix.survey.vision.comparison import McNemarTest
from roomfix.survey.vision.merge import merge
from roomfix.survey.vision.validation import fit_rooms, room_splits, splits
from roomfix.vision.descriptors import Whitening
from roomfix.vision.features import Features, unit
from roomfix.vision.patches import inlier_shares
from roomfix.vision.views import Views

LOOKS = np.random.default_rng(0).normal(size=(5, 9, 24))


def views_of(rooms, noise=1.0, seed=1, drive=-1, x=np.nan):
    """Each room has a look; each view strays from it by `noise`, and each of its copies a little more."""
    random, count = np.random.default_rng(seed), len(rooms)
    rows = LOOKS[rooms][:, None] + random.normal(0, noise, (count, 1, 9, 24))
    rows = np.abs(3 * noise + 3 + rows + random.normal(0, 0.3, (count, 3, 9, 24))).astype(np.float16)
    features = Features(
        rows[:, :, 0], rows[:, :, 1], rows[:, :, 3:].reshape(count, 3, 2, 3, 24), rows[:, :, 2]
    )
    return Views(
        features=features,
        mirrors=features[:, :0],
        warps=np.zeros((count, 3, 4)),
        rooms=np.array(rooms),
        poses=np.zeros((count, 3)) + np.reshape(x, (-1, 1)) * [1, 0, 0],
        floors=np.zeros(count, int),
        cameras=np.zeros((count, 6)),
        headings=np.full(count, np.nan),
        drives=np.full(count, drive),
        stamps=np.arange(count, dtype=float),
        folds=np.arange(count) // 5 % 4,
        names=np.arange(count).astype(str),
    )


def classified(model, views):
    verdicts = [model.classify(views.features[at, 0], None) for at in range(len(views))]
    scores, surveyed = map(np.array, zip(*verdicts, strict=True))
    return scores, surveyed > 0


def test_confidence_is_the_share_of_right_answers():
    model, _ = fit_rooms(views_of(np.arange(4).repeat(40), 4.0), 5, False, silently)
    later = views_of(np.arange(4).repeat(150), 4.0, seed=2)
    scores, familiar = classified(model, later)
    right = np.mean(scores.argmax(axis=1) == later.rooms)
    assert 0.5 < right < 0.95
    assert scores.max(axis=1).mean() == pytest.approx(right, abs=0.08)
    assert familiar.mean() > 0.95
    assert not scores[:, 4].any()


@pytest.mark.parametrize("rooms", [1, 2, 4])
def test_a_room_that_was_never_surveyed_is_unfamiliar(rooms):
    model, _ = fit_rooms(views_of(np.arange(rooms).repeat(40), 0.5), rooms, False, silently)
    _, familiar = classified(model, views_of([4] * 50, 0.5, seed=2))
    assert familiar.mean() < 0.1


def test_validation_never_learns_from_a_neighbour_or_a_duplicate():
    drive = views_of([0] * 40, drive=0)
    views = Views.join(
        [drive, dataclasses.replace(drive[np.array([2])], folds=np.array([3]), drives=np.array([-1]))]
    )
    folds = list(splits(views))
    assert (np.sum([held for _, held in folds], axis=0) == 1).all()
    for learned, held in folds:
        assert np.abs(np.subtract.outer(np.flatnonzero(learned[:40]), np.flatnonzero(held[:40]))).min() > 1
        assert not (held[2] and learned[40]) and not (held[40] and learned[2])
    ((_, held),) = splits(views, tuned=True)
    assert (views.folds[held] == 0).all()


@pytest.mark.parametrize("components", [300, 2100])
def test_whitening_sees_through_what_the_copies_change(components):
    random = np.random.default_rng(0)
    views, styles = random.normal(size=(30, 1, components)), random.normal(size=(3, components))
    copies = (views + 2 * random.normal(size=(30, 7, 3)) @ styles).astype(np.float32)

    def found(describe):
        return np.mean((describe(copies[:, 6]) @ describe(copies[:, 0]).T).argmax(axis=1) == np.arange(30))

    assert found(np.asarray) < 0.3
    assert found(Whitening.fit(copies[:, :6])) > 0.9


def test_int8_is_refused_only_where_it_does_harm():
    rooms = np.arange(4).repeat(20)
    exact = views_of(rooms)
    assert not McNemarTest.of(exact, views_of(rooms, 1.05)).costly
    assert McNemarTest.of(exact, views_of(rooms, 6.0)).costly


def test_a_visit_redoes_its_room_and_only_adds_to_the_corridor():
    earlier = views_of([0] * 10 + [1] * 10, drive=0, x=np.arange(20.0))
    visit = views_of([1] * 8 + [2] * 12, drive=0)
    views, note = merge(earlier, ["office", "hall"], visit, ["attic", "hall", "office"])
    assert np.bincount(views.rooms + 1).tolist() == [10, 0, 18, 12]
    assert views.placed.sum() == 20 and set(views.drives[20:]) == {1}
    assert note.endswith("Learned anew: office")


def test_a_few_photos_do_not_wipe_out_a_room():
    views, _ = merge(views_of([0] * 20), ["hall"], views_of([0] * 3), ["hall"])
    assert views.rooms.tolist() == [0] * 23


def test_a_look_alike_room_is_named_with_a_low_confidence():
    """Where leaving a room out hardly shows, the doubt goes into the confidence, and not into `unknown`."""
    model, _ = fit_rooms(views_of(np.arange(4).repeat(40), 4.0), 4, False, silently)
    stranger = views_of([4] * 100, 4.0, seed=2)
    verdicts = [model.classify(stranger.features[at, 0], None) for at in range(len(stranger))]
    assert np.mean([surveyed * scores.max() > 0.8 for scores, surveyed in verdicts]) <= 0.05
    assert np.mean([surveyed > 0 for _, surveyed in verdicts]) > 0.8


@pytest.mark.parametrize("tuned", [False, True])
def test_every_room_is_left_out_once(tuned):
    views = views_of(np.arange(5).repeat(20))
    absent = [
        set(views.rooms[held]) - set(views.rooms[learned]) for learned, held in room_splits(views, tuned)
    ]
    assert sorted(room for rooms in absent for room in rooms) == [0, 1, 2, 3, 4]


def test_a_corridor_is_known_from_its_other_end_by_its_mirrored_views():
    ahead, back = views_of(np.arange(2).repeat(20)), views_of(np.arange(2, 4).repeat(20), seed=2)
    model, _ = fit_rooms(dataclasses.replace(ahead, mirrors=back.features[:, :2]), 2, False, silently)
    scores, _ = classified(model, views_of(np.arange(2, 4).repeat(20), seed=3))
    assert np.mean(scores.argmax(axis=1) == ahead.rooms) >= 0.9


@pytest.mark.parametrize(
    ("second", "heading", "room"), [(np.pi, 0.2, 0), (np.pi, 3.0, 1), (np.nan, 3.0, None)]
)
def test_the_compass_tells_twin_rooms_apart_unless_one_has_no_headings(second, heading, room):
    twins = dataclasses.replace(
        views_of([0] * 40), rooms=np.arange(2).repeat(20), headings=np.repeat([0.0, second], 20)
    )
    model, _ = fit_rooms(twins, 2, False, silently)
    later = views_of([0] * 20, seed=2).features
    scores = np.mean([model.classify(later[at, 0], heading)[0] for at in range(20)], axis=0)
    assert scores.max() < 0.7 if room is None else scores[room] > 0.8


def test_a_frame_like_the_outlier_prototype_is_unknown_although_it_matches_a_place():
    views, later = views_of(np.arange(4).repeat(40)), views_of(np.arange(4).repeat(20), seed=2)
    prototype = np.eye(24)[0]
    summaries = later.features.summary + 8 * prototype
    odd = dataclasses.replace(later, features=dataclasses.replace(later.features, summary=summaries))
    plain, _ = fit_rooms(views, 4, True, silently)
    exposed, _ = fit_rooms(views, 4, True, silently, prototype)
    assert classified(exposed, later)[1].mean() > 0.8
    assert classified(exposed, odd)[1].mean() < 0.1 < classified(plain, odd)[1].mean()


def test_patches_verify_a_shifted_view_and_not_a_shuffled_one():
    random = np.random.default_rng(0)
    scene = unit(random.normal(size=(7, 15, 32)))
    shuffled = random.permutation(scene[:, :12].reshape(-1, 32)).reshape(7, 12, 32)
    shifted, same_patches = inlier_shares(scene[:, :12], np.array([scene[:, 3:], shuffled]))
    assert shifted == pytest.approx(9 / 12, abs=0.03)
    assert same_patches < 0.2
