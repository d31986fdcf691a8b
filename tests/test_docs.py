"""Run the examples in the README and in docs/*.md.

The blocks of a page run in order, in a temporary copy of docs/examples, which is importable.

- `python` blocks share one namespace. Each is compiled as the file `<page>.md`, at its own lines.
- An `output` block is what the `python` block before it prints. "..." stands for any text.
- In a `console` block, a line that starts with "$ " is a shell command, and the lines after it are
  what it prints on stdout and stderr. "..." stands for any text, and a command with no lines after
  it may print anything. The exit status is 0 unless the command ends in a comment like "# exits 1".
- Blocks of any other language, such as `sh` and `text`, are not run.

Every relative link must lead to a file, and every anchor to a heading.
"""

import io
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from contextlib import redirect_stdout
from pathlib import Path
from types import ModuleType

import pytest

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^( *)(`{3,})(\w*)[^\n]*\n(.*?)^\1\2 *$", re.MULTILINE | re.DOTALL)


def blocks(text):
    """Yield the language, the number of lines above it, and the text of each fenced block."""
    for found in FENCE.finditer(text):
        body = re.sub(f"^{found[1]}", "", found[4], flags=re.MULTILINE)
        yield found[3], text.count("\n", 0, found.start(4)), body


def commands(block):
    """Yield each command with its status and its output. A final backslash continues a line."""
    before, *entries = re.split(r"^\$ ", block, flags=re.MULTILINE)
    assert not before.strip(), f"a console block starts with a command, not with {before!r}"
    for entry in entries:
        command, output = re.split(r"(?<!\\)\n", entry, maxsplit=1)
        status = re.search(r"# exits (\d+)\s*$", command)
        yield command, int(status[1]) if status else 0, output


def matches(expected, actual):
    def tidy(text):
        return "\n".join(line.rstrip() for line in text.strip().splitlines())

    # A line of only "..." may also stand for no line at all.
    pieces = re.split(r"(?m)\n?^ *\.\.\.$\n?|\.\.\.", tidy(expected))
    return bool(re.fullmatch(".*".join(map(re.escape, pieces)), tidy(actual), re.DOTALL))


def run_command(command, status, expected):
    environment = os.environ | {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")]),
        "PYTHONPATH": os.pathsep.join(filter(None, [str(Path.cwd()), os.getenv("PYTHONPATH")])),
        "PYTHONUNBUFFERED": "1",
        "COLUMNS": "100",
    }
    done = subprocess.run(
        command,
        shell=True,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=300,
    )
    shown = f"$ {command}\n{done.stdout}"
    assert done.returncode == status, f"exit status {done.returncode}, not {status}:\n{shown}"
    assert not expected.strip() or matches(expected, done.stdout), f"{shown}\nis not:\n{expected}"


def run_page(page):
    module = sys.modules["page"] = ModuleType("page")
    for language, offset, body in blocks(page.read_text(encoding="utf-8")):
        if language == "python":
            with redirect_stdout(printed := io.StringIO()):
                exec(compile("\n" * offset + body, page.name, "exec"), vars(module))
        elif language == "output":
            assert matches(body, printed.getvalue()), printed.getvalue()
        elif language == "console":
            for command in commands(body):
                run_command(*command)


@pytest.fixture
def examples(tmp_path, monkeypatch):
    """Work in a copy of docs/examples, and forget the modules imported from it."""
    folder = tmp_path / "examples"
    shutil.copytree(ROOT / "docs/examples", folder, ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.chdir(folder)
    monkeypatch.syspath_prepend(folder)
    for path in folder.iterdir():
        monkeypatch.delitem(sys.modules, path.stem, raising=False)
    yield folder
    for name, module in list(sys.modules.items()):
        if name == "page" or str(getattr(module, "__file__", "")).startswith(str(folder)):
            del sys.modules[name]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
@pytest.mark.slow
def test_page(page, examples):
    if page.name == "onnx.md":
        pytest.importorskip("onnxruntime", reason="it comes with the onnx extra")
    run_page(page)


@pytest.mark.parametrize(
    "block",
    [
        "python\nassert False",
        "python\nprint(1)\n```\n```output\n2",
        "console\n$ echo one\ntwo",
        "console\n$ echo one; echo two\none",
        "console\n$ exit 1",
        "console\n$ true  # exits 1",
        "console\nno command",
    ],
)
def test_a_wrong_example_fails(block, examples):
    page = examples / "wrong.md"
    page.write_text(f"```{block}\n```\n")
    with pytest.raises(AssertionError):
        run_page(page)


def test_dots_stand_for_any_text():
    assert matches("a\n...\nd ... f", "a\nb\nc\nd e f\n")
    assert matches("a\n...\nb", "a\nb")
    assert not matches("a\n...\nb", "a\nc")


def prose(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    """Name each heading as GitHub does. One that recurs gets a number."""
    seen = Counter()
    for heading in re.findall(r"^#+ (.*)", prose(page), re.MULTILINE):
        name = re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")
        yield f"{name}-{seen[name]}" if seen[name] else name
        seen[name] += 1


def broken_links(page):
    text = re.sub(r"`[^`\n]*`", "code", prose(page))
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", text):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield link


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    assert list(broken_links(page)) == []


def test_the_readme_lists_every_page():
    readme = prose(ROOT / "README.md")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_a_broken_link_is_found(tmp_path):
    page = tmp_path / "a.md"
    good = "[a](a.md) [b](#ctxlower-and-more) [c](a.md#ctxlower-and-more-1) `f[0](x)`"
    headings = "# `ctx.lower`, and more\n" * 2 + "```\n# comment\n```\n"
    page.write_text(f"{headings}{good} [d](https://example.org) [e](b.md) [`f`](#comment)")
    assert list(broken_links(page)) == ["b.md", "#comment"]


@pytest.mark.parametrize(
    ("page", "files"),
    [
        ("tutorial.md", "lambda_compiler.py"),
        ("bril.md", "bril/*.py"),
        ("onnx.md", "onnx_optimizer/*.py"),
    ],
)
def test_quoted_code_is_in_the_example(page, files):
    source = "".join(path.read_text("utf-8") for path in (ROOT / "docs/examples").glob(files))
    text = (ROOT / "docs" / page).read_text("utf-8")
    quoted = [body for language, _, body in blocks(text) if language == "py"]
    parts = [part for body in quoted for part in body.split("\n\n\n")]
    assert parts and [part for part in parts if part not in source] == []


def test_every_code_is_explained():
    spelled = re.compile(r"""(?:code=|(?:error|failure)\((?:\w+, )?)"([a-z-]+)",?[ )\n]""")
    files = (ROOT / "srdatalog").rglob("*.py")
    codes = {code for path in files for code in spelled.findall(path.read_text("utf-8"))}
    page = (ROOT / "docs/diagnostics.md").read_text("utf-8")
    assert {"no-fixpoint", "bad-schedule", "ungrounded"} <= codes
    assert {code for code in codes if f"`{code}`" not in page} == set()
