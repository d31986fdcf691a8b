import pytest
from core_toys import Toys


@pytest.fixture
def toys():
    return Toys()
