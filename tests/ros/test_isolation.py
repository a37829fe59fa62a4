import socket

from roomfix.ros.isolation import free_domain, isolated


def test_two_runs_get_different_domains():
    with free_domain() as first, free_domain() as second:
        assert first != second


def test_the_shells_own_domain_and_an_inhabited_one_are_passed_over(monkeypatch):
    with free_domain() as usual, free_domain() as inhabited:
        pass
    monkeypatch.setenv("ROS_DOMAIN_ID", str(usual))
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as participant:
        participant.bind(("127.0.0.1", 7410 + 250 * inhabited))
        with free_domain() as domain:
            assert domain not in (usual, inhabited)


def test_no_way_to_another_computer_is_left():
    robots = {
        "HOME": "/home/me",
        "ROS_DISTRO": "humble",
        "ROS_DOMAIN_ID": "30",
        "ROS_LOCALHOST_ONLY": "0",
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET",
        "ROS_STATIC_PEERS": "robot.invalid",
        "ROS_DISCOVERY_SERVER": "robot.invalid:11811",
        "FASTRTPS_DEFAULT_PROFILES_FILE": "peers.xml",
    }
    assert isolated(robots, 220) == {
        "HOME": "/home/me",
        "ROS_DISTRO": "humble",
        "ROS_DOMAIN_ID": "220",
        "ROS_LOCALHOST_ONLY": "1",
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
    }
