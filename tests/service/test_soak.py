import os
import random

from service import soak, wear
from service.harness import Server, eventually


def test_sessions_that_fault_and_vanish_leave_nothing_behind():
    def descriptors():
        """Without the two that each translator takes, since those start on demand."""
        return len(os.listdir(f"/proc/{server.process.pid}/fd")) - 2 * len(server.pids("wp-translator"))

    with Server() as server:
        soak.works(server, random.Random(0))
        soak.at_rest(server)
        before = descriptors()
        assert soak.churn(server, 0, lambda done: done < 6).total() == 18
        eventually(lambda: not server.pids("wp-worker") and descriptors() <= before)
        assert server.events(level="error") == []


def test_a_session_gets_back_all_that_it_has_used():
    assert wear.run(0, lambda rounds: rounds < 3) == []
