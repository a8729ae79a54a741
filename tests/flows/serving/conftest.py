import pytest

from support.serving import receiver


@pytest.fixture(scope="module")
def team():
    """The far end of a notification block."""
    with receiver() as team:
        yield team
