"""The Datalog compiler finds its dialects as entry points, and reads its grammar."""

from PyInstaller.utils.hooks import copy_metadata

from srdatalog._pyinstaller import files_of, modules_of

hiddenimports = modules_of("srdatalog.ir.dialects")
datas = [*copy_metadata("srdatalog"), *files_of("srdatalog.datalog", "*.lark")]
