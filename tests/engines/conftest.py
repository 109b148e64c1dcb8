import pytest

from tests.tiers import integration
from truthlab.engines.compiled.lanes import vectors

OWN, OTHER = ("abreast", "singly") if vectors.HAS_MASKS else ("singly", "abreast")


@pytest.fixture(params=[OWN, *integration(OTHER)])
def either_serving(request, monkeypatch):
    """Both ways of serving the winners, that which this processor would choose first."""
    monkeypatch.setattr(vectors, "HAS_MASKS", request.param == "abreast")
