"""The page of `opt --html` in Chromium. This is a package so that its tests share one browser."""
