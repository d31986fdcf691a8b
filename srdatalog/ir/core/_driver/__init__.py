"""The driver: running a pipeline's stages in turn, each on its engine, and verifying between."""

from .collection import collection_paused
from .execution import Verify
from .sandbox import Sandbox

__all__ = ["Sandbox", "Verify", "collection_paused"]
