import pytest

from roomfix.site.site import Site


@pytest.fixture(scope="session")
def magnetic_site(field_site):
    return Site.open(field_site)
