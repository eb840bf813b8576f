"""Failed and cancelled downloads have plain messages. All servers are on loopback."""

import socket
import threading

import pytest

from nutgraf.errors import InputError
from nutgraf.readers.http import fetch_url
from tests.helpers.web import run_mock_site, write_certificate_file


def test_fetch_url_reports_https_request_to_plain_server(site):
    with pytest.raises(
        InputError, match=r"^the download failed \(no secure connection could be established\)"
    ):
        fetch_url(f"https://{site.host}/")


def test_fetch_url_reports_certificate_for_other_host(monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(write_certificate_file()))
    monkeypatch.setenv("NO_PROXY", "*")
    with run_mock_site(https=True) as site:
        assert fetch_url(site.add_page("/", "Text.")).content.data == b"Text."
        with pytest.raises(InputError, match=r"\(the server's certificate is for another host\)"):
            fetch_url(f"https://localhost:{site.server_port}/")


@pytest.mark.parametrize("allowed_hosts", [None, []])
def test_fetch_url_reports_unknown_host(site, monkeypatch, allowed_hosts):
    def fail_lookup(*_, **__):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", fail_lookup)
    with pytest.raises(InputError, match=r"\(the host name was not found\)"):
        fetch_url(site.add_page("/"), allowed_hosts=allowed_hosts)


def test_fetch_url_returns_when_cancelled(site):
    cancel_event = threading.Event()
    threading.Timer(0.05, cancel_event.set).start()
    with site.block_requests("/"), pytest.raises(InputError, match="cancelled"):
        fetch_url(site.add_page("/"), cancel_event=cancel_event)
