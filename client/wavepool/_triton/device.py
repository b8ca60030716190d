"""The GPU that Triton sees: one agent, in a session that is opened when it is first needed."""

import os
import threading
import weakref
from collections.abc import Callable

import numpy as np

from wavepool._api.session import Agent, Session
from wavepool._triton.buffers import Pool
from wavepool._triton.settings import Settings

REGISTERS_PER_WORKGROUP = 65536
"""What HIP reports."""


class DeviceIndex(int):
    """Device 0. Triton keeps compiled kernels in a dictionary by device, so each target must be a key of its own."""

    target = ""

    def __hash__(self) -> int:
        return hash(self.target)

    def __eq__(self, other: object) -> bool:
        return self.target == other.target if isinstance(other, DeviceIndex) else other == 0

    def __ne__(self, other: object) -> bool:
        return not self == other


class Device:
    def __init__(self, settings: Settings, open_session: Callable[[], Session]) -> None:
        self.settings = settings
        self.index = DeviceIndex(0)
        self.index.target = settings.target
        self.lock = threading.RLock()
        """Launches take turns, so that each sees what those before it wrote to a tensor."""
        self.trial: dict[str, np.ndarray] | None = None
        """If set, a launch leaves its results here, by argument, and changes no tensor."""
        self._open_session = open_session
        self._agent: Agent | None = None
        self._pools: dict[Session, Pool] = {}
        _devices.add(self)

    @property
    def agent(self) -> Agent:
        """Tensors live on the host, so nothing is lost if the session has ended, or is a parent process's."""
        with self.lock:
            if self._agent is None or self._agent.context.connection.error:
                session = self._open_session()
                try:
                    self._agent = session.agent(self.settings.target)
                except BaseException:
                    session.close()
                    raise
            return self._agent

    def pool(self, session: Session) -> Pool:
        if session not in self._pools:
            self._pools = {each: pool for each, pool in self._pools.items() if not each.context.connection.error}
            self._pools[session] = Pool(session)
        return self._pools[session]

    def properties(self) -> dict[str, object]:
        """As Triton's HIP driver names them. An emulator has no memory bus, so those figures are nominal."""
        agent = self.agent
        return {
            "arch": agent.target,
            "warpSize": agent.wave_size,
            "max_shared_mem": agent.lds_bytes,
            "max_num_regs": REGISTERS_PER_WORKGROUP,
            "multiprocessor_count": agent.compute_units,
            "max_threads_per_sm": agent.waves_per_compute_unit * agent.wave_size,
            "cooperativeLaunch": 1,
            "sm_clock_rate": agent.chip.clock_mhz * 1000,
            "mem_clock_rate": 1_000_000,
            "mem_bus_width": 64,
        }

    def close(self) -> None:
        agent, self._agent, self._pools = self._agent, None, {}
        if agent:
            agent.session.close()


_devices: weakref.WeakSet[Device] = weakref.WeakSet()


def _renew_locks() -> None:
    """Another thread may have been launching at the fork."""
    for device in _devices:
        device.lock = threading.RLock()


os.register_at_fork(after_in_child=_renew_locks)
