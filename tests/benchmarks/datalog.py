"""`srdatalog run` beside DuckDB: python tests/benchmarks/datalog.py [SCALE] [SEED] [THREADS].

Each is timed as a whole process, from the same fact files and with the same threads. Times are
wall-clock, the median of interleaved rounds, and the counts of rows must agree.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).parent
PROGRAMS = HERE / "programs"
ROUNDS = 5

QUERIES = {
    "tc": """with recursive path(x, y) as (
        select a, b from edge union select x, b from path join edge on y = a
    ) select count(*) from path""",
    "sg": """with recursive sg(x, y) as (
        select p.b, q.b from parent p join parent q on p.a = q.a where p.b != q.b
        union select p.b, q.b from sg join parent p on p.a = x join parent q on q.a = y
    ) select count(*) from sg""",
    "triangle": """select count(*) from edge e join edge f on e.b = f.a
        join edge g on f.b = g.a and g.b = e.a""",
    "twohop": """select count(*) from (
        select e.b from edge e join edge f on e.b = f.a group by e.b having count(*) > 100)""",
    "reach": None,  # These two are held against DuckDB's tc.
    "andersen": None,
}
DUCKDB = """
import pathlib, sys, duckdb
folder, query, threads = sys.argv[1:]
database = duckdb.connect(config={"threads": threads})
database.execute("set enable_progress_bar = false")
for file in pathlib.Path(folder).glob("*.facts"):
    database.execute(
        f"create table {file.stem} as from read_csv(?, delim='\\t', header=false, "
        "auto_detect=false, columns={'a': 'int', 'b': 'int'})", [str(file)])
print(database.execute(query).fetchone()[0])
"""


def measure(command, cache):
    """Return the seconds, the peak megabytes and the count of one process."""
    started = time.perf_counter()
    environment = {**os.environ, "XDG_CACHE_HOME": str(cache)}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    return time.perf_counter() - started, usage.ru_maxrss / 1024, int(output.split()[-1])


def ours(name, facts, *options):
    program = PROGRAMS / f"{name}.dl"
    return [sys.executable, "-m", "srdatalog", "run", program, "-F", facts / name, *options]


def medians(commands, cache):
    results = [[measure(command, cache) for command in commands] for _ in range(ROUNDS)]
    if len({count for each in results for _, _, count in each}) != 1:
        sys.exit(f"the counts differ: {results}")
    runs_of_each = zip(*results, strict=True)
    return [[statistics.median(x) for x in zip(*runs, strict=True)] for runs in runs_of_each]


def make_facts(folder, scale, seed):
    subprocess.run([sys.executable, PROGRAMS / "make_facts.py", folder, scale, seed], check=True)


def main(scale="1", seed="1", threads="2"):
    with tempfile.TemporaryDirectory() as folder:
        facts, tiny = Path(folder, "facts"), Path(folder, "tiny")
        make_facts(facts, scale, seed)
        make_facts(tiny, "0.01", seed)
        print(f"scale {scale}, seed {seed}, {threads} threads; seconds, median of {ROUNDS}")
        print("program         rows   ours     MB  DuckDB     MB  faster  first run")
        for name, query in QUERIES.items():
            cache, options = Path(folder, f"cache-{name}"), ("--target", "c", "-j", threads)
            first = measure(ours(name, tiny, *options), cache)[0]  # With an empty cache.
            commands = [ours(name, facts, *options)]
            if query:
                commands.append([sys.executable, "-c", DUCKDB, facts / name, query, threads])
            (mine, memory, count), *peer = medians(commands, cache)
            beside = "".join(f"{s:>8.2f}{mb:>7.0f}{s / mine:>7.1f}x" for s, mb, _ in peer)
            print(f"{name:<9}{count:>11,.0f}{mine:>7.2f}{memory:>7.0f}{beside:<23}{first:>11.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
