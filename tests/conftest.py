"""Shared by all tests. Sites are surveyed once for each session, since that is what takes time."""

import os
from pathlib import Path

import pytest
from browsing import browser, open_tab  # noqa: F401
from hypothesis import settings

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def sample_bags():
    return Path(__file__).parents[1] / "bags"


@pytest.fixture(scope="session")
def sample_site(sample_bags, tmp_path_factory):
    """bags/survey with the default settings. Copy it before changing it."""
    from roomfix.cli.main import main

    site = tmp_path_factory.mktemp("sample") / "site"
    assert main(["survey", str(sample_bags / "survey"), "--out", str(site)]) == 0
    return site


@pytest.fixture(scope="session")
def field_site(sample_bags, tmp_path_factory):
    """bags/survey without its camera."""
    from roomfix.cli.main import main

    site = tmp_path_factory.mktemp("field") / "site"
    assert main(["survey", str(sample_bags / "survey"), "--out", str(site), "--image-topic", "none"]) == 0
    return site
