import pytest

from truthlab.engines.compiled.lanes import vectors


@pytest.fixture(params=["abreast", "singly"])
def either_serving(request, monkeypatch):
    """Both ways of serving the winners, whichever this processor would choose."""
    monkeypatch.setattr(vectors, "HAS_MASKS", request.param == "abreast")
