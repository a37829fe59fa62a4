"""Redoes the three tables of the paper on heading-driven CNNs, and shows what the compass gives the default.

    python benchmarks/heading.py DATA WORK [--seeds 5] [--separate-tails]

DATA and WORK are those of rooms.py. The trunk and its copies are made once; each seed trains new tails.
The tables give the share of right best guesses, as the paper's do, so `unknown` plays no part.
"""

import argparse
import dataclasses
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from rooms import report, surveyed, truth_of

from roomfix.core.arrays import Floats, Ints
from roomfix.core.progress import silently
from roomfix.core.settings.recognizer import RecognizerSettings
from roomfix.core.settings.survey import SurveySettings
from roomfix.io.photos import read_photo
from roomfix.site.site import Site
from roomfix.survey.vision.tails import fit_tails
from roomfix.vision.encoder import Encoder, Network
from roomfix.vision.tails import HeadingFusion, TailClassifier, Tails
from roomfix.vision.views import Views

RUNS = ("same-1", "camera-1")


@dataclasses.dataclass(frozen=True)
class Run:
    cuts: list[Floats]
    headings: Floats
    truth: Ints

    @classmethod
    def of(cls, truth: dict[Path, str], site: Site, encoder: Encoder) -> "Run":
        frames = [read_photo(photo, encoder.transform.short_side) for photo in truth]
        cuts = [np.asarray(encoder(encoder.transform.fit(frame.image)).cut) for frame in frames]
        rooms = np.array([site.rooms.index(room) for room in truth.values()])
        return cls(cuts, np.array([frame.heading for frame in frames]), rooms)

    def answers(self, tails: Tails) -> Floats:
        """photos x tails x rooms."""
        judge = TailClassifier(tails)
        return np.array([[judge.ask(at, cut) for at in range(len(tails.models))] for cut in self.cuts])


def trials(run: Run, four: Tails, one: Tails, random: np.random.Generator) -> Iterator[tuple[str, float]]:
    answers, headings = run.answers(four), run.headings

    def right(shares: Callable[[float], Floats], headings: Floats = headings) -> float:
        fused = np.einsum("pt,ptr->pr", np.array([shares(heading) for heading in headings]), answers)
        return float(np.mean(fused.argmax(axis=1) == run.truth))

    yield "one CNN", float(np.mean(run.answers(one)[:, 0].argmax(axis=1) == run.truth))
    for band in (0, 30, 45):
        yield f"linear, dead band {band}°", right(HeadingFusion(dead_band=band).shares)
    yield "cosine", right(HeadingFusion(cosine=True).shares)
    yield "no heading: all four", right(lambda _: HeadingFusion().shares(None))
    yield "opposite tails", right(HeadingFusion().shares, headings + np.pi)
    yield "a random tail", right(lambda _: np.eye(4)[random.integers(4)])
    yield "one fixed tail", float(np.mean(answers.argmax(axis=2) == run.truth[:, None]))
    for noise in (30, 60, 90, 120):
        noisy = headings + random.normal(0, np.radians(noise), len(headings))
        yield f"compass noise {noise}°", right(HeadingFusion().shares, noisy)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--separate-tails", action="store_true")
    options = parser.parse_args()
    photos = options.data / "photos"
    site = surveyed([photos / "survey"], "heading", options.work / "photos-heading")
    network, views = site.part(Network), site.part(Views)
    assert network and views
    runs = [Run.of(truth_of(photos, name), site, Encoder(network)) for name in RUNS]
    blind = dataclasses.replace(views, headings=np.full(len(views), np.nan))
    shares = defaultdict(list)
    for seed in range(options.seeds):
        settings = SurveySettings(model="heading", survey_seed=seed, separate_tails=options.separate_tails)
        four, one = (
            fit_tails(seen, len(site.rooms), network.backbone, settings, silently)[0]
            for seen in (views, blind)
        )
        for run in runs:
            for title, share in trials(run, four, one, np.random.default_rng(seed)):
                shares[title].append(100 * share)
    print("| Right, in % |", " | ".join(RUNS), "|")
    for title, values in shares.items():
        columns = np.reshape(values, (-1, len(RUNS))).T
        print(f"| {title} |", " | ".join(f"{one.mean():.1f} ± {one.std():.1f}" for one in columns), "|")
    default = surveyed([photos / "survey"], "default", options.work / "photos-default")
    for name in RUNS:
        for compass in (True, False):
            recognizer = default.recognizer(RecognizerSettings(compass=compass))
            report(f"default, {name}, compass {compass}", recognizer, truth_of(photos, name))


if __name__ == "__main__":
    main()
