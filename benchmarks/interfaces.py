"""Access to nutgraf's other processes that adds as little as possible to their measured time."""

import compileall
import contextlib
import http.client
import itertools
import json
import subprocess
import uuid
from pathlib import Path

from harness import NUTGRAF_COMMAND

import nutgraf

MCP_PROTOCOL_VERSION = "2025-11-25"


def compile_package():
    """Write nutgraf's bytecode, as pip does. PYTHONDONTWRITEBYTECODE would make each run compile it."""
    compileall.compile_dir(Path(nutgraf.__file__).parent, quiet=1)


class ServiceClient:
    """Sends requests on one connection to the server on `port`, which is idle for under five seconds."""

    def __init__(self, port):
        self._connection = http.client.HTTPConnection("127.0.0.1", port)

    def close(self):
        """Close the connection."""
        self._connection.close()

    def post_json(self, route, fields):
        """Return the response of `route` to the JSON object `fields`."""
        return self._post(route, json.dumps(fields), "application/json")

    def post_file(self, route, path, fields):
        """Return the response of `route` to a form with the file at `path` and `fields`."""
        boundary = uuid.uuid4().hex
        prefix = f"--{boundary}\r\nContent-Disposition: form-data; name="
        head = "".join(f'{prefix}"{name}"\r\n\r\n{value}\r\n' for name, value in fields.items())
        head += f'{prefix}"file"; filename="{path.name}"\r\n\r\n'
        body = head.encode() + path.read_bytes() + f"\r\n--{boundary}--\r\n".encode()
        return self._post(route, body, f"multipart/form-data; boundary={boundary}")

    def _post(self, route, body, content_type):
        self._connection.request("POST", f"/v1/{route}", body, {"Content-Type": content_type})
        response = self._connection.getresponse()
        response_body = response.read()
        assert response.status == 200, response_body
        return json.loads(response_body)


@contextlib.contextmanager
def run_mcp_server(root_directory):
    """Run `nutgraf mcp` on `root_directory`, and yield a function of a tool's name and its arguments."""
    command = [NUTGRAF_COMMAND, "mcp", "--root", root_directory]
    request_ids = itertools.count()

    def send_message(**fields):
        process.stdin.write(json.dumps({"jsonrpc": "2.0", **fields}).encode() + b"\n")
        process.stdin.flush()

    def send_request(method, **parameters):
        send_message(id=next(request_ids), method=method, params=parameters)
        response = json.loads(process.stdout.readline())
        assert "result" in response and not response["result"].get("isError"), response
        return response["result"]

    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        client_info = {"name": "benchmark", "version": "1"}
        send_request(
            "initialize", protocolVersion=MCP_PROTOCOL_VERSION, capabilities={}, clientInfo=client_info
        )
        send_message(method="notifications/initialized")
        yield lambda name, arguments: send_request("tools/call", name=name, arguments=arguments)
