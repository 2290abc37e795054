"""A bare keep-alive HTTP client, so that little of a measured time is the client's own."""

import json
import socket
from functools import partial
from http.client import HTTPConnection, HTTPSConnection, RemoteDisconnected
from urllib.parse import urlsplit


class Client:
    def __init__(self, url, key=None, trust=None):
        connect = partial(HTTPSConnection, context=trust) if trust else HTTPConnection
        self.connection = connect(urlsplit(url).netloc, timeout=600)
        self.headers = {"Content-Type": "application/json"}
        if key:
            self.headers["Authorization"] = f"Bearer {key}"

    def reaches(self):
        with socket.socket() as probe:
            return probe.connect_ex((self.connection.host, self.connection.port)) == 0

    def send(self, method, path, body=None, key=None):
        if key:
            self.headers["Authorization"] = f"Bearer {key}"
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        try:
            response = self._exchange(method, path, data)
        except (RemoteDisconnected, BrokenPipeError, ConnectionResetError):
            # The server closed the connection while it was idle.
            self.connection.close()
            response = self._exchange(method, path, data)
        reply = response.read()
        assert response.status < 300, reply
        return json.loads(reply)

    def _exchange(self, method, path, data):
        self.connection.request(method, path, data, self.headers)
        return self.connection.getresponse()
