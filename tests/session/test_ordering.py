"""Random graphs of packets over several queues, against a plain model of the ordering rules.

Signals only count down, and never below 0, so which packets can complete does not depend on timing. The client
opens gates one at a time; after each, exactly the packets that the model allows must have completed.
"""

import random
from dataclasses import dataclass

import numpy as np
import pytest

import wavepool


@dataclass
class Packet:
    kind: str  # record, spin (a kernel that waits for a signal), and, or, below
    signals: list[int]
    barrier: bool
    completion: int | None
    bound: int

    def met(self, values):
        if self.kind == "below":
            return values[self.signals[0]] < self.bound
        return (any if self.kind == "or" else all)(values[signal] == 0 for signal in self.signals)


def generate(rng):
    count = rng.randint(3, 8)
    queues = [[] for _ in range(rng.randint(2, 4))]
    gates = rng.sample(range(count), rng.randint(1, 3))
    values = [gates.count(signal) for signal in range(count)]
    total = rng.randint(10, 40)
    for position in range(total):
        # Most packets wait on lower signals than they complete, so that most graphs get far; a few make cycles.
        level = position * count // total
        kind = rng.choice(["record", "record", "spin", "and", "or", "below"])
        wanted = {"record": 0, "spin": 1, "below": 1}.get(kind, rng.randint(kind == "or", 4))
        signals = [rng.randrange(count if rng.random() < 0.05 else max(1, level)) for _ in range(wanted)]
        completion = rng.randrange(level, count) if level and rng.random() < 0.6 else None
        if completion is not None:
            values[completion] += 1
        rng.choice(queues).append(Packet(kind, signals, rng.random() < 0.5, completion, rng.randint(1, 3)))
    return queues, values, gates


def model(queues, values, done):
    """Complete, in `done` and `values`, every packet that can."""
    changed = True
    while changed:
        changed = False
        for q, packets in enumerate(queues):
            for i, packet in enumerate(packets):
                if (q, i) in done:
                    continue
                if packet.barrier and any((q, earlier) not in done for earlier in range(i)):
                    break
                if packet.met(values):
                    done.add((q, i))
                    if packet.completion is not None:
                        values[packet.completion] -= 1
                    changed = True
                elif packet.kind != "spin":
                    break  # a barrier packet holds up all that follows; a running kernel does not


def submit(queue, k, packet, signals, log, name):
    needed = [signals[signal] for signal in packet.signals]
    options = {
        "barrier": packet.barrier,
        "completion": None if packet.completion is None else signals[packet.completion],
    }
    match packet.kind:
        case "record":
            return queue.dispatch(k.record, 1, 1, [log, name], **options)
        case "spin":
            return queue.dispatch(k.wait_for_zero, 1, 1, needed, **options)
        case "below":
            return queue.barrier_value(needed[0], "lt", packet.bound, **options)
    return (queue.barrier_and if packet.kind == "and" else queue.barrier_or)(needed, **options)


def test_random_graphs(impatient, load):
    agents = [impatient.agent("gfx942"), impatient.agent("gfx1100")]
    kernels, never = [load(agent) for agent in agents], impatient.signal(1)
    completed = blocked = 0
    for seed in range(60):
        plan, values, gates = generate(random.Random(seed))
        signals = [impatient.signal(value) for value in values]
        queues, log = [agents[q % 2].queue(64) for q in range(len(plan))], agents[0].zeros(64, np.int32)
        sent = {
            (q, i): submit(queues[q], kernels[q % 2], packet, signals, log, 100 * q + i)
            for q, packets in enumerate(plan)
            for i, packet in enumerate(packets)
        }
        done = set()
        for gate in [None, *gates]:
            if gate is not None:
                signals[gate].subtract(1)
                values[gate] -= 1
            model(plan, values, done)
            with pytest.raises(wavepool.Deadlock):
                never.wait(eq=0)
            assert {place for place, dispatch in sent.items() if dispatch.done} == done, seed
            assert [signal.load() for signal in signals] == values, seed

        count, *names = log.numpy().tolist()
        order = [divmod(name, 100) for name in names[:count]]
        assert sorted(order) == sorted((q, i) for q, i in done if plan[q][i].kind == "record"), seed
        for q, i in done:
            for earlier in range(i):
                if plan[q][i].barrier or plan[q][earlier].kind not in ("record", "spin"):
                    assert sent[q, earlier].end <= sent[q, i].start, seed
                    if (q, earlier) in order and (q, i) in order:
                        assert order.index((q, earlier)) < order.index((q, i)), seed
        completed, blocked = completed + len(done), blocked + len(sent) - len(done)
        for queue in queues:
            queue.close()
    assert completed > 500 and blocked > 50  # the graphs exercise both outcomes
