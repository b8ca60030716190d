"""Fuzzers that drive a real, confined server with a cap on memory.

    PYTHONPATH=tests python -m fuzz loader --seconds 600

Each has a generator `cases(bench)`, which opens one session, and yields a function for each input to try. An input may
end in a result or a named error. A lost session, a hang, an unnamed error or an error in the server's log is a finding.
"""
