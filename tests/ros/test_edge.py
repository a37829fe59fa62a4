"""The edge node and its robots on one computer. benchmarks/edge.py puts a network between them."""

import io
import itertools
import math
import signal
import time
from array import array
from dataclasses import replace

import numpy as np
import PIL.Image
import pytest
import yaml
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from hypothesis import given
from hypothesis import strategies as st
from rclpy.serialization import serialize_message
from roomfix_msgs.msg import EdgeAnswer, EdgeRequest, Sighting
from sensor_msgs.msg import Image

from roomfix.core.errors import InputError
from roomfix.core.geometry import Pose2D
from roomfix.core.readings import Camera, Frame, PendingFrame
from roomfix.core.settings.recognizer import RecognizerSettings
from roomfix.core.settings.robot import RobotSettings
from roomfix.io.messages.fields import stamp_of
from roomfix.io.recording import read_readings
from roomfix.ros.edge import messages as wire
from roomfix.ros.edge.server import EdgeNode, RequestHandler
from roomfix.ros.messages import header, sighting_from
from roomfix.ros.nodes.recognizer import RecognizerNode
from roomfix.ros.run import start_nodes
from roomfix.site.site import Site
from roomfix.site.vision import differences, fingerprint, recognizer_files

LONG = 10.0
"""A timeout that no busy computer reaches."""


@pytest.fixture(scope="module")
def site(sample_site):
    return Site.open(sample_site)


@pytest.fixture(scope="module")
def local(site):
    return site.recognizer()


@pytest.fixture(scope="module")
def pictures(sample_bags):
    frames = read_readings(sample_bags / "run", RobotSettings(), {PendingFrame})
    return [frame.decode().image for frame in itertools.islice(frames, 0, None, 20)]


@pytest.fixture(scope="module")
def judge(site):
    return RequestHandler(site, RecognizerSettings())


@pytest.fixture(scope="module")
def asking(site, local, pictures):
    """Makes a good request, with changes."""
    code = local.glimpse(Frame(0.0, pictures[0])).code

    def request(**changes):
        message = wire.request_message(Camera(), None, code)
        for name, value in {"id": 7, "site": fingerprint(site), "patience": LONG, **changes}.items():
            setattr(message, name, array("B", value) if isinstance(value, bytes) else value)
        return message

    return request


def variant(site, folder, **changes):
    """The site with another manifest."""
    folder.mkdir()
    manifest = site.manifest.model_dump(mode="json") | changes
    (folder / "site.yaml").write_text(yaml.safe_dump(manifest))
    for name in manifest["files"]:
        (folder / name).symlink_to(site.path / name)
    return Site.open(folder)


def numbers(sighting):
    poses = [
        replace(p, covariance=p.covariance.tolist(), landmarks=p.landmarks.tolist()) for p in sighting.poses
    ]
    return replace(sighting, stamp=0.0, scores=sighting.scores.tolist(), poses=poses)


def said(reports, node, namespace="/"):
    """The node's newest status."""
    own = (r.status[0] for r in reversed(reports) if r.status[0].name == f"roomfix: {node}")
    return next((status for status in own if status.hardware_id == namespace), DiagnosticStatus())


def figures(status):
    return {value.key: value.value for value in status.values}


class Eye:
    """A robot's camera, and the sightings that its frames bring."""

    def __init__(self, ros, namespace=""):
        self._ros, self._counts = ros, itertools.cycle(range(256))
        self._frames = ros.node.create_publisher(Image, f"{namespace}/image", 1)
        self.sightings = ros.collect(Sighting, f"{namespace}/sighting")

    def show(self, picture):
        """A count in the rows' padding keeps a repeated picture from passing for a frozen camera."""
        height, width, _ = picture.shape
        rows = np.pad(picture.reshape(height, -1), ((0, 0), (0, 4)), constant_values=next(self._counts))
        frame = Image(height=height, width=width, step=rows.shape[1], encoding="rgb8")
        frame.header, frame.data = header(time.time(), "base_link"), array("B", rows.tobytes())
        self._frames.publish(frame)
        return stamp_of(frame)

    def keep_showing(self, picture):
        self._ros.node.create_timer(0.15, lambda: self.show(picture))


def connect(ros, robot, server="edge"):
    """A bare client: its publisher, and the answers that come."""
    answers = []
    publisher = ros.node.create_publisher(EdgeRequest, wire.request_topic(server, robot), wire.NEWEST_ONLY)
    topic = wire.answer_topic(server, robot)
    ros.node.create_subscription(EdgeAnswer, topic, lambda answer: answers.append(answer), wire.NEWEST_ONLY)
    return publisher, answers


def test_one_server_gives_each_of_three_robots_its_local_answer(ros, site, local, pictures):
    reports = ros.collect(DiagnosticArray, "/diagnostics")
    ros.session.add(EdgeNode({"site": site.path}))
    placements = {"/a": "split", "/fleet/b": "split", "/c": "server"}
    eyes = {name: Eye(ros, name) for name in placements}
    for name, placement in placements.items():
        values = (
            f"site:={site.path}",
            f"placement:={placement}",
            f"edge_timeout:={LONG}",
            "max_frame_rate:=999",
        )
        ros.start(
            "roomfix_recognizer", "--ros-args", "-r", f"__ns:={name}", *(f for v in values for f in ("-p", v))
        )
    ros.wait(lambda: all("with the edge" in said(reports, "recognizer", name).message for name in eyes))

    def as_sent(picture):
        return wire.from_jpeg(wire.as_jpeg(local.transform.fit(picture)), local.transform)

    rooms, alone = set(), {name: site.recognizer() for name in eyes}
    for turn in range(4):
        shown = dict(zip(eyes, pictures[turn:], strict=False))
        stamps = {name: eyes[name].show(picture) for name, picture in shown.items()}
        ros.wait(lambda: all(len(eye.sightings) > turn for eye in eyes.values()))  # noqa: B023
        for name, picture in shown.items():
            sighting = sighting_from(eyes[name].sightings[turn])
            sent = Frame(0.0, picture if placements[name] == "split" else as_sent(picture))
            expected = alone[name].verify(local.judge(local.glimpse(sent)), Frame(0.0, picture))
            assert numbers(sighting) == numbers(expected)
            assert sighting.stamp == pytest.approx(stamps[name], abs=1e-6, rel=0)
            rooms.add(sighting.room)
    assert all(any(sighting.poses for sighting in eye.sightings) for eye in eyes.values())
    assert len(rooms) > 1
    all_served = dict.fromkeys(eyes, "4 judged, 0 refused, 0 too old")
    ros.wait(lambda: figures(said(reports, "edge")) == all_served)
    ros.wait(lambda: figures(said(reports, "recognizer", "/c"))["judged on the server"] == "4")
    assert figures(said(reports, "recognizer", "/c"))["judged on the robot"] == "0"


def test_a_robot_goes_on_alone_while_its_server_hangs_says_so_and_returns(ros, site, local, pictures, capfd):
    reports, eye = ros.collect(DiagnosticArray, "/diagnostics"), Eye(ros)
    server = ros.start("roomfix", "edge", site.path, "--edge-name", "hall")
    values = {"site": site.path, "placement": "split", "edge_name": "hall", "camera_field_of_view": 65.0}
    robot = ros.session.add(RecognizerNode(values))
    eye.keep_showing(pictures[0])

    def judged(where):
        return int(figures(said(reports, "recognizer")).get(f"judged on the {where}", 0))

    ros.wait(lambda: judged("server"))
    server.send_signal(signal.SIGSTOP)
    before = judged("robot")
    ros.wait(lambda: "alone" in said(reports, "recognizer").message and judged("robot") > before + 3)
    assert said(reports, "recognizer").level == DiagnosticStatus.WARN
    before = judged("server")
    server.send_signal(signal.SIGCONT)
    ros.wait(lambda: judged("server") > before and "alone" not in said(reports, "recognizer").message)
    ros.pause(0.6)

    def is_answered_without_spinning():
        """As at the end of a played bag."""
        robot.catch_up()
        before = robot.health().figures["judged on the server"]
        eye.show(pictures[0])
        robot.catch_up()
        return robot.health().figures["judged on the server"] > before

    assert any(ros.pause(0.1) or is_answered_without_spinning() for _ in range(100))

    expected = numbers(site.recognizer().see(Frame(0.0, pictures[0], Camera(field_of_view=math.radians(65)))))
    assert all(numbers(sighting_from(sighting)) == expected for sighting in eye.sightings)
    assert np.all(np.diff([stamp_of(sighting) for sighting in eye.sightings]) > 0)
    log = capfd.readouterr().err
    assert log.index("going on alone: the edge server 'hall' gives no answer") < log.rindex("frames again")
    status, text = ros.finish(server, interrupt=True)
    assert (status, "Traceback" in text) == (0, False)


def test_a_server_with_renamed_rooms_is_refused_by_name_and_gets_no_features(ros, site, pictures, tmp_path):
    reports, eye, requests = ros.collect(DiagnosticArray, "/diagnostics"), Eye(ros), []
    ros.node.create_subscription(EdgeRequest, "/edge/request", lambda r: requests.append(r), wire.NEWEST_ONLY)
    renamed = variant(site, tmp_path / "annex", rooms=[f"annex {room}" for room in site.rooms])
    ros.session.add(EdgeNode({"site": renamed.path}))
    ros.session.add(RecognizerNode({"site": site.path, "placement": "split"}))
    eye.keep_showing(pictures[0])
    for node in ("recognizer", "edge"):
        ros.wait(lambda: "'annex': they differ in room-names" in said(reports, node).message)  # noqa: B023
        assert said(reports, node).level == DiagnosticStatus.WARN
    ros.wait(lambda: len(eye.sightings) > 2)
    assert requests and not any(request.code for request in requests)


def test_a_localizer_refuses_a_distant_recognizer_whose_site_has_the_same_rooms(
    ros, site, pictures, tmp_path
):
    reports = ros.collect(DiagnosticArray, "/diagnostics")
    files = {name: value for name, value in site.manifest.files.items() if name != "places.npz"}
    ros.session.add(RecognizerNode({"site": variant(site, tmp_path / "other", files=files).path}))
    assert [node.NAME for node in start_nodes(ros.session, site, {"image_topic": "none"})] == ["localizer"]
    Eye(ros).keep_showing(pictures[0])
    ros.wait(lambda: "site differs in places.npz" in said(reports, "localizer").message)
    assert "in unknown" in said(reports, "localizer").message


def test_bad_requests_and_a_flood_cost_another_robot_nothing(ros, site, asking):
    reports = ros.collect(DiagnosticArray, "/diagnostics")
    ros.session.add(EdgeNode({"site": site.path, "most_robots": 2}))
    (loud, loud_answers), (quiet, answers) = connect(ros, "/loud"), connect(ros, "/quiet")
    ros.wait(lambda: len(figures(said(reports, "edge"))) == 2)
    connect(ros, "/late")
    good = serialize_message(asking())
    for bad, cause in (
        (good[:200], "no EdgeRequest"),
        (asking(code=bytes(500_000)), "a request of over"),
        (asking(patience=0.0), "waited too long"),
    ):
        repeating = ros.node.create_timer(0.05, lambda: loud.publish(bad))  # noqa: B023
        ros.wait(lambda: cause in said(reports, "edge").message)  # noqa: B023
        ros.node.destroy_timer(repeating)
    assert not loud_answers
    assert "most_robots is 2, which leaves out /late" in said(reports, "edge").message

    ros.node.create_timer(0.001, lambda: [loud.publish(good) for _ in range(20)])
    for number in range(10):
        before = len(loud_answers)
        quiet.publish(asking(id=number))
        ros.wait(lambda: len(answers) > number)  # noqa: B023
        assert (answers[-1].id, answers[-1].refusal) == (number, "")
        assert len(loud_answers) - before <= 3
    assert loud_answers


def test_the_node_serves_only_while_active_and_forgets_a_robot_that_has_left(ros, site, asking):
    node = ros.session.add(EdgeNode({"site": site.path, "autostart": False}))
    publisher, answers = connect(ros, "/")
    node.trigger_configure()
    for served in (1, 2):
        node.trigger_activate()
        ros.wait(publisher.get_subscription_count)
        publisher.publish(asking())
        ros.wait(lambda: len(answers) == served)  # noqa: B023
        node.trigger_deactivate()
        ros.wait(lambda: not publisher.get_subscription_count())
    node.trigger_activate()
    ros.wait(publisher.get_subscription_count)
    ros.node.destroy_publisher(publisher)
    ros.wait(lambda: not ros.node.count_subscribers("/edge/request"))


def test_a_robot_takes_no_answer_that_is_unsound_or_meant_for_another(ros, site, local, pictures):
    reports, eye = ros.collect(DiagnosticArray, "/diagnostics"), Eye(ros)
    answers = ros.node.create_publisher(EdgeAnswer, "/edge/answer", wire.NEWEST_ONLY)
    sound = Sighting(room=site.rooms[0], confidence=0.123)
    wrong = [
        lambda number: b"\0\1\0\0\1",
        lambda number: EdgeAnswer(id=number ^ 1, sighting=sound),
        lambda number: EdgeAnswer(id=number, sighting=Sighting(room=site.rooms[0], confidence=math.nan)),
    ]

    def answer(request):
        answers.publish(wrong.pop(0)(request.id) if request.code and wrong else EdgeAnswer(id=request.id))

    ros.node.create_subscription(EdgeRequest, "/edge/request", answer, wire.NEWEST_ONLY)
    ros.session.add(RecognizerNode({"site": site.path, "placement": "split"}))
    eye.keep_showing(pictures[0])
    ros.wait(lambda: not wrong and "do not fit this site" in said(reports, "recognizer").message)
    assert {sighting.confidence for sighting in eye.sightings} == {
        local.see(Frame(0, pictures[0])).confidence
    }


def test_heading_and_camera_reach_the_tails_in_at_most_32_kb(judge, site, local, pictures):
    frame = Frame(0.0, pictures[1], Camera(Pose2D(0.1, -0.2, 0.3), 0.4, 0.05, 1.1))
    glimpse = replace(local.glimpse(frame), heading=-2.0)
    request = wire.request_message(glimpse.camera, glimpse.heading, glimpse.code)
    request.site = fingerprint(site)
    data = serialize_message(request)
    assert len(data) < local.code_size + 500 < 32_000
    assert numbers(sighting_from(judge.answer(judge.read(data)).sighting)) == numbers(local.judge(glimpse))


def test_what_no_robot_would_send_is_refused_with_its_cause(judge, local, asking, pictures):
    jpeg, png = wire.as_jpeg(local.transform.fit(pictures[0])), io.BytesIO()
    PIL.Image.fromarray(local.transform.fit(pictures[0])).save(png, "PNG")
    not_pictures = (jpeg[:-2000], png.getvalue(), wire.as_jpeg(np.zeros((2000, 2000, 3), np.uint8)))
    for changes, cause in (
        ({"code": b"\1\2\3"}, "features of 3 bytes"),
        ({"code": b"\xff" * local.code_size}, "not finite"),
        ({"heading": math.inf}, "not finite"),
        ({"mount": np.array([0, math.nan, 0])}, "not finite"),
        ({"field_of_view": -1.0}, "field of view"),
        ({"site": ""}, "another site"),
        ({"site": "many words\n" * 1000 + "x" * 9000}, "another site"),
        *(({"picture": picture}, "no whole JPEG") for picture in not_pictures),
    ):
        answer = judge.answer(asking(**changes))
        assert (answer.id, answer.sighting.room) == (7, "")
        assert cause in answer.refusal and len(answer.refusal) <= 300 and "\n" not in answer.refusal


@given(st.integers(0, 400), st.binary(min_size=1, max_size=8), st.none() | st.integers(0, 20_000))
def test_damaged_bytes_give_an_answer_or_a_named_refusal(judge, asking, place, damage, length):
    data = bytearray(serialize_message(asking()))
    data[place : place + len(damage)] = damage
    try:
        request = judge.read(bytes(data[:length]))
    except InputError as error:
        assert "no EdgeRequest" in str(error)
    else:
        answer = judge.answer(request)
        assert serialize_message(answer) and bool(answer.refusal) != bool(answer.sighting.room)


def test_the_fingerprint_covers_what_the_recognizer_reads_and_no_more(site, pictures, tmp_path):
    needed = {name: site.manifest.files[name] for name in recognizer_files(site)}
    bare, frame = variant(site, tmp_path / "bare", files=needed), Frame(0.0, pictures[0])
    assert "field_map.npz" in site.manifest.files.keys() - needed.keys()
    assert fingerprint(bare) == fingerprint(site)
    assert numbers(bare.recognizer().see(frame)) == numbers(site.recognizer().see(frame))
    for name in needed:
        changed = variant(site, tmp_path / name, files=needed | {name: "0" * 64})
        assert differences(fingerprint(site), fingerprint(changed)) == [name]


def test_a_topic_names_its_robot_and_its_server():
    for robot in ("/", "/tb1", "/fleet/request"):
        assert wire.robot_of("edge", wire.request_topic("edge", robot)) == robot
    for topic in ("/edge2/request/tb1", "/edge/requests", "/tb1/edge/request", "/edge/answer/tb1"):
        assert wire.robot_of("edge", topic) is None
