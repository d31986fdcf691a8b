"""The C target reads its runtime."""

from srdatalog._pyinstaller import files_of

datas = files_of("srdatalog.ir.dialects.target.c", "runtime/*.[ch]")
