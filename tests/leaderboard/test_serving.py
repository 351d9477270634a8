import socket

import pytest
from streamlit import net_util
from streamlit.web import cli as streamlit_cli

from harness.cli import server


@pytest.fixture
def launches(monkeypatch):
    """The arguments that Streamlit would have been started with."""
    seen = []
    monkeypatch.setattr(streamlit_cli, "main", lambda words, **_: seen.append(words))
    monkeypatch.setattr(server, "_announce", lambda *_: None)
    for lookup in ("get_external_ip", "get_internal_ip"):
        monkeypatch.setattr(net_util, lookup, lambda: pytest.fail("looked up an address"))
    return seen


@pytest.fixture
def taken():
    with socket.create_server(("127.0.0.1", 0)) as holder:
        yield holder.getsockname()[1]


def test_the_server_is_private_by_default(run, launches):
    assert run("serve").err == ""
    assert {
        "--server.address=127.0.0.1",
        "--server.headless=true",
        "--browser.gatherUsageStats=false",
        "--client.toolbarMode=minimal",
    } <= set(launches[0])
    allowed = [word.partition("=")[2] for word in launches[0] if "allowedHosts" in word]
    assert allowed == ["localhost", "127.0.0.1", "::1"]
    assert net_util.get_external_ip() is net_util.get_internal_ip() is None


def test_listening_everywhere_warns_and_still_checks_names(run, launches, monkeypatch):
    monkeypatch.setattr(server, "free_port", lambda host, port: 8501)
    assert "no login" in run("serve", "--host", "0.0.0.0", "--allow-host", "board.example").err
    allowed = {word.partition("=")[2] for word in launches[0] if "allowedHosts" in word}
    assert {"board.example", socket.gethostname()} <= allowed
    assert "*" not in allowed


def test_a_taken_port_is_refused_when_asked_for(run, launches, taken):
    assert f"Port {taken} is in use" in run("serve", "--port", taken, status=2).err
    assert launches == []


def test_a_taken_port_is_passed_over_by_default(monkeypatch, taken):
    monkeypatch.setattr(server, "FIRST_PORT", taken)
    assert taken < server.free_port("127.0.0.1") < taken + server.PORTS_TRIED


def test_the_demo_ends_in_the_leaderboard(run, launches, monkeypatch):
    # Its models take long to run, and have tests of their own.
    monkeypatch.setattr("harness.evaluation.evaluate.evaluate_all", lambda *_: [])
    monkeypatch.setattr("harness.api.compare", lambda *_: None)
    monkeypatch.setattr("harness.cli.ranking.print_verdict", lambda _: None)
    run("demo", "--no-serve")
    assert launches == []
    run("demo")
    assert len(launches) == 1
