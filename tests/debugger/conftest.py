import pytest

import wavepool


@pytest.fixture
def session():
    with wavepool.connect(debug=True, deadlock_after=0.2) as session:
        yield session


@pytest.fixture
def debugger(session):
    return session.debugger
