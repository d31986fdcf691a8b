"""The testing tools import their modules by name. Those that need pytest or Hypothesis stay out."""

from srdatalog._pyinstaller import modules_of

_FOR_TESTS = {f"srdatalog.testing.{name}" for name in ("plugin", "coverage", "drawing")}

hiddenimports = [name for name in modules_of("srdatalog.testing") if name not in _FOR_TESTS]
