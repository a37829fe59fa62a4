"""Range, obstacles, refusals and position of simulated laser heads: python benchmarks/laser.py

Each head is calibrated from its own frames, then tried on surfaces and seeds that training never saw.
"""

import math
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import typer

from roomfix.core.geometry import Pose2D
from roomfix.core.readings import Camera, Frame, Odometry
from roomfix.core.settings.laser import LaserCalibrationSettings, RangerSettings
from roomfix.io.tables.laser_shots import Shot
from roomfix.laser.position import locate
from roomfix.laser.ranger import Ranger
from roomfix.sim.laser.camera import render
from roomfix.sim.laser.head import SimulatedHead
from roomfix.sim.laser.robot import walls_ahead
from roomfix.sim.laser.scene import OBSTACLES, WALLS, Panel, Scene, obstacle_panel
from roomfix.sim.laser.trials import taped_frames, unseen_trial
from roomfix.survey.laser import calibrate_laser

METHODS = ("lra", "lbp", "triangulation", "combined")


def calibrated(seed, colour="red", **settings):
    head = SimulatedHead.random(seed, colour)
    frames = taped_frames(head, np.random.default_rng(seed))
    taped = ((Shot("", Path(), distance, False), image) for distance, image in frames)
    return head, calibrate_laser(
        taped, [], LaserCalibrationSettings(laser_colour=colour, **settings)
    ).calibration


def readings(heads, count, rng):
    """For each method, each trial with its reading. Half the trials have an obstacle."""
    results = defaultdict(list)
    for head, calibration in heads:
        rangers = {method: Ranger(calibration, RangerSettings(range_method=method)) for method in METHODS}
        for number in range(count):
            trial = unseen_trial(head, rng, rng.uniform(0.3, 3), number % 2 * rng.integers(1, 5))
            frame = Frame(0.0, render(head, trial.scene, rng))
            for method, ranger in rangers.items():
                ranger.reset()
                results[method].append((trial, ranger.see(frame)))
    return results


def percent(flags):
    return f"{100 * np.mean(flags):.1f} % of {len(flags)}"


def centimetres(pairs):
    errors = 100 * np.abs([one.range - trial.range for trial, one in pairs if math.isfinite(one.range)])
    return (
        f"mean {errors.mean():.2f} cm, 95 % within {np.percentile(errors, 95):.2f}, worst {errors.max():.1f}"
    )


def report(method, pairs):
    seen = [(trial, one) for trial, one in pairs if trial.in_view]
    walls, partly, flat = ([p for p in seen if p[0].caught in beams] for beams in ((0,), (1, 2, 3), (4,)))
    print(f"\n{method}")
    print(f"  range to walls      {centimetres(walls)}")
    print(f"  range to obstacles  {centimetres(partly)}")
    # A frame without a reading counts as wrong.
    right = [one.is_wall for _, one in walls] + [one.is_obstacle for _, one in partly]
    print(f"  accuracy {percent(right)}, recall {percent(right[len(walls) :])}")
    print(f"  walls called obstacles {percent([one.is_obstacle for _, one in walls])}")
    print(f"  obstacles called clear {percent([one.is_clear for _, one in partly])}")
    print(f"  no reading {percent([bool(one.blindness) for _, one in seen])}")
    for name, glossy in (("glossy", True), ("matte", False)):
        found = [
            one.is_obstacle for trial, one in flat if bool(trial.scene.panels[-1].surface.gloss) == glossy
        ]
        print(f"  flat {name} obstacles found {percent(found)}")
    hidden = [one.is_clear for trial, one in pairs if trial.caught in (1, 2, 3) and not trial.in_view]
    print(f"  obstacles that hide or split a spot, called clear {percent(hidden)}")


def report_spread(pairs):
    walls = [(trial, one) for trial, one in pairs if one.is_wall and len(trial.scene.panels) == 1]
    within = [abs(one.range - trial.range) < 2 * math.sqrt(one.variance) for trial, one in walls]
    print(f"  ranges within two stated sigmas {percent(within)}")
    for near, far in ((0.3, 1), (1, 2), (2, 3.1)):
        band = [(trial, one) for trial, one in walls if near <= trial.range < far]
        angle = np.degrees(
            np.abs([one.wall_angle - trial.scene.panels[0].angle for trial, one in band]).mean()
        )
        print(f"  {near} to {far:.0f} m: {centimetres(band)}; wall angle {angle:.1f}°")


def knocked(head, rng, beams):
    """By 0.1° to 2°, in any direction."""
    directions, turn = head.directions.copy(), rng.uniform(0, math.tau)
    directions[beams] += math.radians(rng.uniform(0.1, 2)) * np.array([math.cos(turn), math.sin(turn)])
    return replace(head, directions=directions)


def report_faults(heads, count, rng):
    print("\nfaults, before a wall")
    faults = {
        "lasers off": lambda head: replace(head, powers=np.zeros(4)),
        "one laser off": lambda head: replace(head, powers=head.powers * (np.arange(4) != rng.integers(4))),
        "camera bumped": lambda head: knocked(head, rng, slice(None)),
        "one laser bumped": lambda head: knocked(head, rng, rng.integers(4)),
    }
    spoilers = {
        "white frame": lambda image: cv2.add(image, np.full_like(image, 250)),
        "another resolution": lambda image: cv2.resize(image, (640, 360)),
    }
    for name in (*faults, *spoilers):
        outcomes = Counter()
        for head, calibration in heads:
            ranger = Ranger(calibration)
            for _ in range(count):
                trial = unseen_trial(head, rng, rng.uniform(0.3, 3))
                image = render(faults[name](head) if name in faults else head, trial.scene, rng)
                ranger.reset()
                one = ranger.see(Frame(0.0, spoilers[name](image) if name in spoilers else image))
                near = "within" if abs(one.range - trial.range) < 0.03 else "beyond"
                kind = "obstacle" if one.is_obstacle else "clear"
                outcomes[one.blindness.name.lower() if one.blindness else f"{kind} {near} 3 cm"] += 1
        print(f"  {name}: {dict(outcomes.most_common())}")


def report_drives(heads, count, rng):
    """Straight up to a wall from 2.6 m, with odometry that is up to 5 % off."""
    print("\ndrives of 2 m: those that end without a reading, and the metres until then")
    faults = {
        "sound": lambda head: head,
        "one laser knocked": lambda head: knocked(head, rng, rng.integers(4)),
    }
    for zoom in (0.8, 0.9, 0.95, 1.05, 1.1, 1.2):
        faults[f"zoom {zoom}"] = lambda head, zoom=zoom: replace(head, focal_length=zoom * head.focal_length)
    for name, spoil in faults.items():
        last_read = []
        for head, calibration in heads * count:
            ranger, seen_by = Ranger(calibration, mount=Pose2D()), spoil(head)
            surface, angle = list(WALLS.values())[rng.integers(len(WALLS))], rng.uniform(-0.5, 0.5)
            scale, last = rng.uniform(0.95, 1.05), 0.0
            for driven in np.linspace(0, 2, 21):
                ranger.feed(Odometry(2 * driven, Pose2D(scale * driven)))
                image = render(seen_by, Scene((Panel(2.6 - driven, surface, angle),)), rng)
                last = last if ranger.see(Frame(2 * driven, image)).blindness else driven
            last_read.append(last)
        refused = [driven for driven in last_read if driven < 2]
        print(f"  {name}: {len(refused)} of {len(last_read)}, within {max(refused, default=0):.1f} m")


def report_position(heads, rng):
    """The paper's trial: a 15 cm cube, 130 places 1 cm apart, five looks at each, one with an obstacle."""
    corners = np.array([(0, 0), (3, 0), (3, 3), (0, 3)])
    walls = np.stack([corners, np.roll(corners, -1, axis=0)], axis=1)
    mounts = Pose2D(0.075, 0, 0), Pose2D(0, 0.075, math.pi / 2)
    rangers = [Ranger(calibration) for _, calibration in heads[:2]]
    errors, placed, refused = [], [], []
    for place in np.array([0.4, 2.5]) + np.outer(np.arange(130), [0.008, -0.006]):
        pose = Pose2D(*place, rng.normal(0, math.radians(1)))
        for look in range(5):
            blocked, pair = rng.integers(2) if look == 0 else None, []
            for axis, ((head, _), ranger, mount) in enumerate(zip(heads, rangers, mounts, strict=False)):
                panels = walls_ahead(walls, pose.compose(mount))
                if axis == blocked:
                    depth = max(rng.uniform(0.2, 0.8) * (2.775 - place[axis]), 0.27)
                    surface = list(OBSTACLES.values())[rng.integers(len(OBSTACLES))]
                    panels += (obstacle_panel(rng, head.beams_at(depth), rng.integers(1, 4), depth, surface),)
                pair.append(ranger.see(Frame(0.0, render(head, Scene(panels), rng), Camera(mount))))
            at = locate(*pair, (3, 3))
            if blocked is not None:
                refused.append(math.isnan((at.x, at.y)[blocked]))
            else:
                placed.append(not at.cause)
                errors.append(100 * math.dist((at.x, at.y), place))
    print(f"\nposition in 3 x 3 m: mean {np.nanmean(errors):.2f} cm, worst {np.nanmax(errors):.2f}")
    print(f"  placed {percent(placed)}; blocked axes refused {percent(refused)}")


def main(first_seed: int = 201, heads: int = 4, frames: int = 1500):
    """Every other head is green."""
    rng = np.random.default_rng([first_seed, 1])
    built = [calibrated(first_seed + number, ("red", "green")[number % 2]) for number in range(heads)]
    results = readings(built, frames, rng)
    for method, pairs in results.items():
        report(method, pairs)
    report_spread(results["combined"])
    report_faults(built, frames // 10, rng)
    report_drives(built, 3, rng)
    report_position(built, rng)


if __name__ == "__main__":
    typer.run(main)
