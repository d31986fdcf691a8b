"""What PyInstaller cannot see in the imports. It finds these hooks through an entry point."""

from pathlib import Path


def hook_folders() -> list[str]:
    return [str(Path(__file__).with_name("hooks"))]


def modules_of(package: str) -> list[str]:
    """List a package of ours with all that is in it, without importing any of that."""
    root = Path(__file__).parents[2]
    paths = (file.relative_to(root) for file in root.joinpath(*package.split(".")).rglob("*.py"))
    return [".".join(path.with_suffix("").parts).removesuffix(".__init__") for path in paths]


def files_of(package: str, *patterns: str) -> list[tuple[str, str]]:
    """List data files of a package of ours, each with its folder in the app."""
    root = Path(__file__).parents[2]
    folder = root.joinpath(*package.split("."))
    files = (file for pattern in patterns for file in folder.glob(pattern))
    return [(str(file), str(file.parent.relative_to(root))) for file in files]
