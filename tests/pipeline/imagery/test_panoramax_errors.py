"""The message for a request that Panoramax refuses."""

import pytest

from pipeline.errors import SourceError
from pipeline.imagery.sources.panoramax import Panoramax
from tests.support.loopback import LoopbackServer


class RefusingServer(LoopbackServer):
    def answer(self, request):
        return 403, b"<h1>Forbidden</h1>"


def test_a_refusal_is_not_blamed_on_the_address(monkeypatch):
    with RefusingServer() as server:
        monkeypatch.setenv("SIDEWALK_PANORAMAX_URL", f"{server.url}/api")
        with pytest.raises(SourceError, match=r"refuses the request \(403\)"):
            Panoramax().search((2.35, 48.85, 2.351, 48.851))
