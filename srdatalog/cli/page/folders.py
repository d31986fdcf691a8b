"""A page is made to be passed on, so it does not tell where its author keeps things."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path


class FolderHider:
    """Makes paths relative to the current folder. Others start at `…` or `~`."""

    def __init__(self, input_file: Path | None) -> None:
        elsewhere = [*sys.path, *([str(input_file.parent)] if input_file else [])]
        here: list[str] = []
        with suppress(OSError):  # The current folder may be gone.
            here.append(str(Path.cwd()))
            if Path(logical := os.environ.get("PWD", ".")).samefile("."):
                here.append(logical)
        here = list(filter(_is_telling, here))
        self._short = {
            folder: f"…{os.sep}"
            for folder in filter(_is_telling, elsewhere)
            if not any(map(Path(folder).is_relative_to, here))
        }
        if _is_telling(home := os.path.expanduser("~")):  # noqa: PTH111  (`Path` may raise.)
            self._short[home] = f"~{os.sep}"
        self._short |= dict.fromkeys(here, "")
        folders = "|".join(map(re.escape, sorted(self._short, key=len, reverse=True))) or "(?!)"
        self._pattern = re.compile(rf"(?<![\w.~-])({folders})(?:([/\\])|(?![\w.-]))")

    def hide(self, text: str) -> str:
        def shorten(found: re.Match[str]) -> str:
            short = self._short[found[1]]
            return short if found[2] else short.rstrip(os.sep) or "."

        return self._pattern.sub(shorten, text)


def _is_telling(folder: str) -> bool:
    return Path(folder).is_absolute() and Path(folder).parent != Path(folder)
