import pytest
from core_toys import Toys

from srdatalog.ir.core._base import IS_COMPILED
from srdatalog.ir.core._run import fuel


@pytest.fixture
def toys():
    return Toys()


@pytest.fixture
def low_limits(monkeypatch):
    """A twentieth of each limit on loops. The compiled build is tested with the real ones."""
    for name in ("FIRINGS", "WORK", "NESTING"):
        monkeypatch.setattr(fuel, name, getattr(fuel, name) // 20)
    return 1 if IS_COMPILED else 20
