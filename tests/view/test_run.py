"""The Run view, in Chromium."""

import math
import re

import numpy as np
import pytest
from browsing import viewing

from roomfix.core.geometry import Pose2D
from roomfix.core.results import UNKNOWN, Estimate, Fix, Status
from roomfix.io.runs import read_run, write_run
from roomfix.io.tables.tum import tum_line


def scrub(tab, seconds):
    with tab.page.expect_response(re.compile("run/moment")):
        tab.page.get_by_label("Time").fill(str(seconds))
    tab.drawn()


def numbers(text):
    return [float(number) for number in re.findall(r"-?\d+\.?\d*", text)]


def test_a_bag_shows_its_pose_room_frame_and_error_and_why_it_had_no_pose(
    open_tab, sample_site, sample_bags, tmp_path
):
    truth = read_run(sample_bags / "run")
    with viewing(sample_site, sample_bags / "survey", sample_bags / "run") as address:
        tab = open_tab(f"{address}#run")
        tab.shows("The whole run")
        assert numbers(tab.panel.get_by_text("The mean error is").inner_text())[0] < 0.2

        scrub(tab, 60)
        stamp = truth.poses[0].stamp + 60
        pose = min(truth.poses, key=lambda one: abs(one.stamp - stamp)).pose
        assert tab.panel.locator("strong").first.inner_text() == "Tracking"
        assert math.dist(numbers(tab.fact("Pose"))[:2], pose[:2]) < 0.25
        assert tab.fact("Room").startswith([label.room for label in truth.rooms if label.stamp < stamp][-1])
        assert 0 < numbers(tab.fact("95 % ellipse"))[0] < 1
        assert numbers(tab.fact("Error"))[0] < 0.25
        assert numbers(tab.fact("Hypotheses"))[0] >= 1
        tab.page.get_by_text("run at 1:00").wait_for()
        assert tab.page.get_by_alt_text("The camera's picture").evaluate(
            "(image) => image.decode().then(() => image.naturalWidth)"
        )
        assert sum("api/frame" in url for url in tab.requests) == 2

        tab.button("Play").click()
        tab.page.get_by_text("run at 1:01").wait_for()


def test_without_its_sensors_a_bag_says_why_it_has_no_pose(open_tab, sample_site, sample_bags):
    with viewing(
        sample_site, sample_bags / "run", "--image-topic=none", "--mag-topic=none", "--reference-topic=none"
    ) as address:
        tab = open_tab(f"{address}#run")
        tab.shows("It has no reference")
        tab.page.get_by_role("button", name="Searching at 0:00").click()
        assert "needs a magnetometer or a camera" in tab.panel.locator(".card").first.inner_text()
        assert tab.fact("Pose") == "none"


def test_a_result_is_compared_with_a_reference_in_another_frame(open_tab, sample_site, tmp_path):
    """It drives a circle, and is lost from 20 to 30 s."""
    estimates, lines = [], []
    for time in np.arange(0, 60, 0.1).tolist():
        pose = Pose2D(4 + 2 * math.cos(time / 10), 4 + 2 * math.sin(time / 10), time / 10 + math.pi / 2)
        fix = None if 20 <= time < 30 else Fix(pose, np.diag([0.04, 0.01, 0.01]), 0, 0.0)
        estimates.append(Estimate(1000 + time, Status.TRACKING, "office" if fix else UNKNOWN, 1.0, fix))
        lines.append(tum_line(1000 + time, Pose2D(30, -5, 1).compose(pose), 0))
    write_run(tmp_path, "circle", estimates)
    (reference := tmp_path / "truth" / "mocap.tum").parent.mkdir()
    reference.write_text("".join(lines))
    with viewing(sample_site, tmp_path, "--reference", reference) as address:
        tab = open_tab(f"{address}#run")
        tab.shows("it was aligned")
        with tab.page.expect_response(re.compile("run/moment")):
            tab.tap(4, 2)
        tab.page.get_by_text("0:47 / 0:59").wait_for()
        tab.drawn()
        assert numbers(tab.fact("Pose")) == pytest.approx([4, 2, 0], abs=1)
        assert (tab.fact("Room"), tab.fact("95 % ellipse")) == ("office", "within 0.49 m")
        assert numbers(tab.fact("Error"))[0] < 0.05
        tab.page.get_by_role("button", name="Lost at 0:20").click()
        tab.shows("Open the bag")
