import pytest

from roomfix.cli.main import main
from roomfix.site.site import Site


@pytest.fixture(scope="session")
def magnetic_site(sample_bags, tmp_path_factory):
    """bags/survey without its camera."""
    site = tmp_path_factory.mktemp("doctor") / "site"
    assert main(["survey", str(sample_bags / "survey"), "--out", str(site), "--image-topic", "none"]) == 0
    return Site.open(site)
