import time
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

from tests.rigs.daemon import daemon


def test_a_script_that_polls_every_few_seconds_keeps_its_connection(user):
    with daemon(user) as served, closing(HTTPConnection(urlsplit(served.url).netloc, timeout=60)) as connection:
        for pause in (0, 6):
            time.sleep(pause)
            connection.request("GET", "/api/runs", headers={"Authorization": served.headers["Authorization"]})
            assert connection.getresponse().read() == b"[]"
