"""The wheel's build hook: compile the engines' modules with mypyc, if this machine can.

The wheel holds the same source either way. An editable install stays pure, so that edits count,
and so does any install with SRDATALOG_PURE=1.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

LAYERS = {
    "_base": "sites",
    "_ops": """alpha containers counts editor fresh layout name_checks names rebinding scoping
        splicing substitution walks""",
    "_patterns": "index matching",
    "_run": """adoption binding dispatch engine fuel lowerer memo nodes origins questions rewriter
        run scopes stacks tables tasks unlowered visits""",
    "_graphs": "cells facts lowering questions rewriter",
    "_driver": "execution field_checks",
}
MODULES = [
    f"srdatalog/ir/core/{layer}/{name}.py"
    for layer, names in LAYERS.items()
    for name in names.split()
]
SETUP = f"""
import sys

from mypyc.build import mypycify
from setuptools import setup

options = ["--follow-imports=silent", "--ignore-missing-imports"]
settings = dict(opt_level="3", debug_level="0", group_name="srdatalog")
extensions = mypycify([*options, *{MODULES}], **settings)
if sys.platform == "linux":  # Most of the time goes into calls of the interpreter's library.
    extensions[0].extra_compile_args.append("-fno-plt")
setup(name="compiled", packages=[], ext_modules=extensions)
"""


class Compile(BuildHookInterface[Any]):
    _folder: str | None = None

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable" or os.environ.get("SRDATALOG_PURE", "0") not in ("", "0"):
            return
        self._folder = tempfile.mkdtemp()
        work = Path(self._folder)
        ignored = shutil.ignore_patterns("__pycache__")
        shutil.copytree(Path(self.root, "srdatalog"), work / "srdatalog", ignore=ignored)
        (work / "setup.py").write_text(SETUP, encoding="utf-8")
        steps = (["setup.py", "build_ext", "--inplace"], ["-c", "import srdatalog.ir.core"])
        for step in steps:
            done = subprocess.run(
                [sys.executable, *step], cwd=work, capture_output=True, text=True, errors="replace"
            )
            if done.returncode:
                reason = "\n".join((done.stdout + done.stderr).strip().splitlines()[-10:])
                self.app.display_warning(f"{reason}\nsrdatalog is built in pure Python.")
                return
        for file in work.glob(f"**/*{EXTENSION_SUFFIXES[0]}"):
            if (name := file.relative_to(work).as_posix()).startswith("srdatalog"):
                build_data["force_include"][str(file)] = name
        build_data.update(pure_python=False, infer_tag=True)

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)
