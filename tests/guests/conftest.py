import pytest

import lab


@pytest.fixture(scope="session", autouse=True)
def guests_ahead(request):
    """Boots the guests of the selected tests in the background, the longest first."""
    fixtures = [getattr(item.module, name, None)
                for item in request.session.items for name in item.fixturenames]
    guests = [fixture for fixture in fixtures if hasattr(fixture, "start_guest")]
    for guest in sorted(guests, key=lambda guest: not guest.machine.systemd):
        guest.start_guest()
    yield
    lab.stop_guests()
