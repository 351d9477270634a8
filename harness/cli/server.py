"""Starts the leaderboard's server, which listens only where it is told and calls nobody."""

import errno
import socket
import threading
import time
from collections.abc import Sequence

import psutil

from harness.cli import console
from harness.core import log
from harness.core.errors import HarnessError
from harness.core.resources import LEADERBOARD

FIRST_PORT, PORTS_TRIED = 8501, 100
LOOPBACK = ("localhost", "127.0.0.1", "::1")
_EVERYWHERE = {"0.0.0.0": "127.0.0.1", "::": "::1"}

# Flags outrank whatever Streamlit configuration the user keeps for other apps.
_OPTIONS = {
    "server.headless": "true",
    "browser.gatherUsageStats": "false",
    "client.toolbarMode": "minimal",
    "client.showErrorLinks": "false",
    "server.enableCORS": "true",
    "server.enableAgentApi": "false",
    "server.fileWatcherType": "none",
    "logger.hideWelcomeMessage": "true",
    "logger.level": "warning",
    "runner.magicEnabled": "false",
    "runner.postScriptGC": "false",  # a full collection a click grows with the number of entries
}


def serve(
    host: str = "127.0.0.1",
    port: int | None = None,
    names: Sequence[str] = (),
    has_images: bool = True,
) -> None:
    """Runs until interrupted. `names` are further host names by which browsers may come."""
    port = free_port(host, port)
    from streamlit.web import cli

    forbid_address_lookups()
    if has_images and host not in LOOPBACK:
        log.warn(
            "There is no login: anyone who can reach this machine can see the results and the "
            "test images with their ground truth."
        )
    threading.Thread(target=_announce, args=(host, port), daemon=True).start()
    cli.main(["run", str(LEADERBOARD / "app.py"), *flags(host, port, names)], standalone_mode=False)


def flags(host: str, port: int, names: Sequence[str] = ()) -> list[str]:
    options = _OPTIONS | {"server.address": host, "server.port": str(port)}
    hosts = [*LOOPBACK, *(_own_names() if host in _EVERYWHERE else [host]), *names]
    return [f"--{name}={value}" for name, value in options.items()] + [
        f"--server.allowedHosts={name}" for name in dict.fromkeys(hosts)
    ]


def forbid_address_lookups() -> None:
    """Streamlit would ask outside hosts for our address, to judge a page from another origin."""
    from streamlit import net_util

    for lookup in ("get_external_ip", "get_internal_ip"):
        getattr(net_util, lookup)  # fail, rather than call out, if a release renames it
        setattr(net_util, lookup, lambda: None)


def free_port(host: str, wanted: int | None = None) -> int:
    """The wanted port or, if none is, the first free one."""
    ports = [wanted] if wanted else range(FIRST_PORT, FIRST_PORT + PORTS_TRIED)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for port in ports:
        try:
            socket.create_server((host, port), family=family).close()
            return port
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise HarnessError(
                    f"Cannot listen on {host}, port {port}: {error.strerror}. --host must be an "
                    "address of this machine, and --port one that you may use."
                ) from None
    taken = f"Port {wanted} is" if wanted else f"Ports {ports[0]} to {ports[-1]} are"
    leave_out = ", or leave it out for the next free one" if wanted else ""
    raise HarnessError(f"{taken} in use on {host}. Choose another with --port{leave_out}.")


def _own_names() -> list[str]:
    addresses = [
        address.address.partition("%")[0]
        for interface in psutil.net_if_addrs().values()
        for address in interface
        if address.family in (socket.AF_INET, socket.AF_INET6)
    ]
    return [socket.gethostname(), *addresses]


def _announce(host: str, port: int) -> None:
    """Prints the address once it answers, so that a click or a script can rely on it."""
    host = _EVERYWHERE.get(host, host)
    while True:
        try:
            socket.create_connection((host, port)).close()
            break
        except ConnectionError:
            time.sleep(0.1)
    address = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    console.say(f"The leaderboard is at {address}  (Ctrl-C stops it)", "bold")
