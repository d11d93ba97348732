"""A client of `canary serve`."""

import http.client
import json
import re
import subprocess
from contextlib import closing, contextmanager

from released.recordings import ROOT


@contextmanager
def serving():
    """Gives a function that makes a request, and returns its status and JSON."""
    command = [ROOT / "bin" / "canary", "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = re.search(r"http://([\d.:]+)", process.stdout.readline())[1]

            def request(method, path, token, body=None):
                with closing(http.client.HTTPConnection(address, timeout=60)) as connection:
                    data = body and json.dumps(body)
                    connection.request(method, path, data, {"Authorization": f"Bearer {token}"})
                    response = connection.getresponse()
                    return response.status, json.load(response)

            yield request
        finally:
            process.kill()
