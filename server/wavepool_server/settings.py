"""Every setting of the server, stated once. Flags, variables and the TOML file's keys all follow from these fields."""

# ruff: noqa: RUF009  (_setting returns a dataclasses.field)

import dataclasses
import difflib
import math
import os
import re
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

FORMAT_VERSION = 1
TIERS = ("auto", "interpreter", "blocks", "regions", "eager")

_BYTES = {"": 1, "b": 1} | {
    prefix + suffix: base**power
    for power, prefix in enumerate("kmgt", 1)
    for suffix, base in (("", 1024), ("i", 1024), ("ib", 1024), ("b", 1000))
}
_SECONDS = {"": 1, "ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_BOOLEANS = dict.fromkeys(("1", "true", "yes", "on"), True) | dict.fromkeys(("0", "false", "no", "off"), False)


class SettingsError(ValueError):
    """The server cannot run as configured."""


def _quantity(text: str, units: Mapping[str, float], example: str) -> float:
    match = re.fullmatch(r"(\d{1,18}(?:\.\d+)?)\s*([a-z]*)", text.strip().lower())
    if not match or match[2] not in units or float(match[1]) * units[match[2]] >= 2**62:
        raise ValueError(f"expected {example}")
    return float(match[1]) * units[match[2]]


def size(text: str) -> int:
    return int(_quantity(text, _BYTES, "a size such as 64MiB"))


def duration(text: str) -> float:
    return _quantity(text, _SECONDS, "a duration such as 30s, 10m or 2h")


def count(text: str) -> int:
    if not re.fullmatch(r"\d{1,9}", text.strip()):
        raise ValueError("expected a whole number of at most nine digits")
    return int(text)


def switch(text: str) -> bool:
    if text.strip().lower() not in _BOOLEANS:
        raise ValueError("expected true or false")
    return _BOOLEANS[text.strip().lower()]


def path(text: str) -> Path:
    return Path(text).expanduser().absolute()


def host_and_port(text: str) -> tuple[str, int]:
    """Splits HOST:PORT. An IPv6 host loses its brackets, and an empty one means every interface."""
    host, colon, port = text.rpartition(":")
    if not colon or not port.isdecimal() or int(port) > 65535:
        raise ValueError("expected HOST:PORT")
    return host.strip("[]") or "0.0.0.0", int(port)


def tcp_address(text: str) -> str:
    host, port = host_and_port(text)
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def address(text: str) -> str:
    return text if text.startswith(("unix:", "unix-abstract:")) else tcp_address(text)


def _choice(*names: str) -> Callable[[str], str]:
    def choice(text: str) -> str:
        if text.lower() not in names:
            raise ValueError(f"expected one of {', '.join(names)}")
        return text.lower()

    return choice


def format_size(amount: int) -> str:
    for power, unit in ((40, "TiB"), (30, "GiB"), (20, "MiB"), (10, "KiB")):
        if amount >= 1 << power:
            return f"{amount / (1 << power):.4g} {unit}"
    return f"{amount} bytes"


def available_cores() -> int:
    """The cores that this process may use, which in a container can be far fewer than the machine's."""
    cores = len(os.sched_getaffinity(0))
    try:
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        return min(cores, math.ceil(int(quota) / int(period)))
    except (OSError, ValueError):
        return cores


def _default_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "wavepool")


def _setting(parse: Callable[[str], Any], default: Any, summary: str, *, least: float | None = None) -> Any:
    """`default` is what a user would write, a function that finds it, or None."""
    metadata = {"parse": parse, "default": default, "summary": summary, "least": least}
    if callable(default):
        return dataclasses.field(default_factory=default, metadata=metadata)
    return dataclasses.field(default=None if default is None else parse(default), metadata=metadata)


@dataclasses.dataclass(frozen=True)
class Limits:
    """What a tenant may use. An entry in the token file can override any of these."""

    session_memory: int = _setting(size, "16GiB", "Device memory of a session, with scratch, LDS and code.", least=1)
    session_queues: int = _setting(count, "256", "Queues that a session holds at once.", least=1)
    session_signals: int = _setting(count, "262144", "Signals that a session holds at once.", least=1)
    session_cpu: float = _setting(duration, "4h", "CPU time of a session, with translation.", least=0.001)
    object_size: int = _setting(size, "256MiB", "The largest file that a session may load.", least=1)
    idle_timeout: float = _setting(duration, "30m", "End a session that does nothing for this long.", least=0.001)
    token_sessions: int = _setting(count, "1024", "Sessions of a token, open or waiting.", least=1)
    token_memory: int = _setting(size, "128GiB", "Device memory of all of a token's sessions.", least=1)
    token_queues: int = _setting(count, "16384", "Queues of all of a token's sessions.", least=1)
    token_signals: int = _setting(count, "16777216", "Signals of all of a token's sessions.", least=1)
    token_cpu: float = _setting(duration, "256h", "CPU time that a token may use per hour.", least=0.001)


@dataclasses.dataclass(frozen=True)
class Settings(Limits):
    listen: str = _setting(address, "127.0.0.1:7470", "HOST:PORT or unix:PATH to serve on; port 0 picks a free one.")
    tokens: Path | None = _setting(path, None, "Accept only the tokens in this file.")
    insecure: bool = _setting(switch, "false", "Allow listening beyond loopback with no tokens.")
    tls_cert: Path | None = _setting(path, None, "Serve TLS with this PEM certificate chain.")
    tls_key: Path | None = _setting(path, None, "The certificate's PEM private key.")
    tls_client_ca: Path | None = _setting(path, None, "Require client certificates signed by this PEM authority.")
    metrics: str | None = _setting(tcp_address, None, "HOST:PORT for /metrics, /livez and /readyz over HTTP.")
    log_level: str = _setting(_choice("debug", "info", "warning", "error"), "info", "debug, info, warning or error.")
    confine: bool = _setting(switch, "true", "Confine workers and translators with seccomp and rlimits.")

    threads: int = _setting(count, available_cores, "The most host threads that one session runs waves on.", least=1)
    tier: str = _setting(_choice(*TIERS), "auto", "auto, interpreter or blocks.")
    strict_translation: bool = _setting(switch, "false", "Fail a dispatch if its hot code cannot be translated.")
    compute_units: int = _setting(count, "8", "Compute units that each agent reports.", least=1)
    translators: int = _setting(count, lambda: min(available_cores(), 4), "Translator processes per lane.", least=1)
    cache: Path = _setting(path, _default_cache, "Folder for translated code.")
    cache_size: int = _setting(size, "512MiB", "The most that the cache keeps on disk; 0 keeps nothing.")

    max_sessions: int = _setting(count, "256", "Sessions open at once. Further clients wait their turn.", least=1)
    max_waiting: int = _setting(count, "1024", "Clients that may wait for a place.")
    wait_timeout: float = _setting(duration, "5m", "How long a client waits for a place.")
    heartbeat_timeout: float = _setting(duration, "30s", "End a session whose client is silent or deaf.", least=0.1)
    drain_delay: float = _setting(duration, "0s", "After SIGTERM, go on accepting sessions until balancers notice.")
    drain_timeout: float = _setting(duration, "5m", "After that, how long open sessions may go on.")


FIELDS = {field.name: field for field in dataclasses.fields(Settings)}
LIMITS = tuple(field.name for field in dataclasses.fields(Limits))


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def variable(name: str) -> str:
    return "WAVEPOOL_" + name.upper()


def parse(name: str, value: object, origin: str) -> Any:
    """The value of a setting, from what was written at `origin`."""
    metadata = FIELDS[name].metadata
    try:
        if not isinstance(value, str | int | float):
            raise ValueError("expected one value")
        result = metadata["parse"](str(value))
        if metadata["least"] is not None and result < metadata["least"]:
            raise ValueError(f"expected at least {metadata['least']}")
    except ValueError as error:
        raise SettingsError(f"{origin}: {value!r} is not valid: {error}") from None
    return result


def parse_table(table: Mapping[str, object], allowed: tuple[str, ...], origin: str) -> dict[str, Any]:
    values = {}
    for key, value in table.items():
        name = key.replace("-", "_")
        if name not in allowed:
            hint = "".join(f"; did you mean {close}?" for close in difflib.get_close_matches(name, allowed, 1))
            raise SettingsError(f"{origin}: there is no setting {key!r}{hint}")
        values[name] = parse(name, value, f"{origin}: {key}")
    return values


def read_toml(file: Path) -> dict[str, Any]:
    """The contents of a settings or token file, less its format version, which is 1 if left out."""
    try:
        table = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise SettingsError(f"cannot read {file}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise SettingsError(f"{file} is not TOML in UTF-8: {error}") from None
    version = table.pop("version", FORMAT_VERSION)
    if version != FORMAT_VERSION:
        raise SettingsError(f"{file} has format version {version!r}, and this wavepool reads {FORMAT_VERSION}")
    return table


def load(flags: Mapping[str, object], environment: Mapping[str, str], defaults: Settings | None = None) -> Settings:
    """Flags win over the environment, and that over the file named by the flag or variable `config`."""
    values: dict[str, Any] = {}
    if config := flags.get("config") or environment.get(variable("config")):
        file = path(str(config))
        table = read_toml(file)
        values = parse_table(table, tuple(FIELDS), str(file))
        for key, value in table.items():
            name = key.replace("-", "_")
            if isinstance(values[name], Path):  # relative to the file, wherever the server is started
                values[name] = file.parent / Path(str(value)).expanduser()
    for name in FIELDS:
        if flags.get(name) is not None:
            values[name] = parse(name, flags[name], flag(name))
        elif environment.get(variable(name)):
            values[name] = parse(name, environment[variable(name)], variable(name))
    return dataclasses.replace(defaults or Settings(), **values)
