"""The compiled build keeps the code of all its modules in one library, which they import from C."""

from importlib.util import find_spec

from srdatalog._pyinstaller import modules_of

hiddenimports = [*modules_of("srdatalog.ir.core"), *filter(find_spec, ["srdatalog__mypyc"])]
