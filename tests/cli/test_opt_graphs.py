"""`opt` on graphs with countless paths, and on long data."""

import json
import sys
from pathlib import Path

import jsonschema
import pytest

from srdatalog.ir.core import format_ir, parse_ir, rewrite, walk
from srdatalog.ir.core._formats import Reproducer

LAYERS = 75  # Over 10 ** 22 paths.
SIZE = 50_000
WEIGHT = "<array of 400.0 kB, #"


def test_redirected_output_is_whole_and_what_people_read_is_short(opt_graph, nn):
    program = nn.residual(LAYERS, size=SIZE)
    done = opt_graph(program, "--trace --trace-declines --print-after-all --html p.html")
    result = parse_ir(done.out, nn.compiler)
    [fused] = (op for op in walk(result) if isinstance(op, nn.AddRelu))
    assert list(fused.b.values) == list(range(SIZE))
    assert len(done.out.splitlines()) == len(list(walk(result))) + 2
    assert (
        WEIGHT in done.err.partition("// after")[0] and WEIGHT in done.err.partition("// after")[2]
    )
    assert len(done.err) < 50_000 and Path("p.html").stat().st_size < 150_000


def test_a_terminal_gets_short_data(opt_graph, nn, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert WEIGHT in opt_graph(nn.residual(1, size=SIZE)).out


@pytest.mark.parametrize("name", ["out.ir", "out.json"])
def test_a_file_keeps_the_data_and_the_sharing(opt_graph, nn, cli, name):
    program = nn.residual(LAYERS, size=SIZE)
    assert opt_graph(program, f"--stop-after 0 -o {name}").status == 0
    assert cli(f"opt {name} -m nn --stop-after 0").out == format_ir(program) + "\n"


def test_a_reproducer_of_a_graph_is_shrunk_and_replays(opt_graph, nn, cli):
    program = nn.residual(LAYERS, "crash", SIZE)
    assert opt_graph(program, "--verify ends --reproducer r.json").status == 1
    assert Reproducer.load("r.json", nn.compiler).program == nn.In("crash")
    whole = Reproducer.load("r.full.json", nn.compiler).program
    assert format_ir(whole) == format_ir(program)
    assert json.loads(Path("r.full.json").read_text())["format_version"] == 3
    assert "no such input" in cli("opt r.full.json -m nn").err


def test_redirected_text_with_opaque_data_comes_with_a_warning(write_page, toy):
    assert "src.Case.note is Opaque" in write_page(toy.Block((toy.Case(note=object()),))).err
    assert write_page(toy.Case()).err == ""


def test_a_stored_reproducer_of_version_3_replays_and_fits_its_schema(cli, nn):
    sample = Path(__file__).parents[1] / "formats" / "reproducer-v3.json"
    assert "no such input" in cli("opt -m nn", str(sample)).err
    assert Reproducer.load(sample, nn.compiler).program == nn.residual(1, "crash")
    jsonschema.validate(json.loads(sample.read_text()), cli("schema reproducer").json)


def test_the_page_and_the_trace_grow_with_the_nodes_when_rules_count_users(opt_graph, nn):
    @rewrite(nn.NN, nn.Concat)
    def keep_first(op, ctx):
        return op.parts[0]

    @rewrite(nn.NN, nn.Relu)
    def fuse_last_user(op, ctx):
        is_alone = isinstance(op.x, nn.Add) and ctx.users(op.x) == 1
        return nn.AddRelu(op.x.a, op.x.b) if is_alone else None

    def sizes(layers):
        """Each `Relu` can be fused only after the `Concat` above it has gone."""
        x = nn.In("x")
        for _ in range(layers):
            total = nn.Add(x, nn.In("y"))
            x = nn.Add(x, nn.Concat((nn.Relu(total), total)))
        done = opt_graph(x, "--trace --html p.html")
        assert done.out.count("AddRelu") == layers
        return len(done.err), Path("p.html").stat().st_size

    for none, some, more in zip(sizes(0), sizes(LAYERS), sizes(4 * LAYERS), strict=True):
        assert more - none < 5 * (some - none)
