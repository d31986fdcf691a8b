"""`opt --html`: a run as one self-contained web page.

The page holds each op of the run once, with where it came from. Its scripts, in `assets`, print
and compare only what is being looked at, so a stage or a firing adds no more than its new ops.
"""

from .document import Page, retire_page

__all__ = ["Page", "retire_page"]
