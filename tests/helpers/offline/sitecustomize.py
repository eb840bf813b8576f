"""On the PYTHONPATH of the servers that tests start, so that no generated URL is resolved or fetched."""

import socket
import sys


def block_external_hosts(event, arguments):
    """Raise `gaierror` if the audit `event`, with its `arguments`, resolves any host but 127.0.0.1."""
    if event == "socket.getaddrinfo" and arguments[0] != "127.0.0.1":
        raise socket.gaierror(socket.EAI_NONAME, "tests may resolve only 127.0.0.1")


sys.addaudithook(block_external_hosts)
