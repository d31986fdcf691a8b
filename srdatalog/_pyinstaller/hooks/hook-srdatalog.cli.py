"""The command line imports its commands by name, and reads the page's assets and its version."""

from PyInstaller.utils.hooks import copy_metadata

from srdatalog._pyinstaller import files_of, modules_of

hiddenimports = modules_of("srdatalog.cli")
datas = [*copy_metadata("srdatalog"), *files_of("srdatalog.cli.page", "assets/*")]
