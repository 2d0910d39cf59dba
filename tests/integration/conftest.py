import pytest

# Each takes long to start, so the tests that use it go to one worker and share it.
SHARED_FIXTURES = ("hindsight", "browser")


# xdist reads the groups in this same hook.
@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        for name in SHARED_FIXTURES:
            if item.get_closest_marker("integration") and name in item.fixturenames:
                item.add_marker(pytest.mark.xdist_group(name))
