"""Times whole commands beside their baselines in one run, and prints ratios and peak memory.

    bench.py SPECNORM VECTORS [GROUP...]

VECTORS is a folder that real-vectors has filled. The default groups take about a quarter of an hour;
`large` needs 15 GB of disk. Each time is the best of a few alternating runs.
"""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

SCRIPTS = Path(__file__).resolve().parent
RUNS = int(os.environ.get("RUNS", "5"))
# A command is not repeated once it has used this many seconds.
PATIENCE = 10
# NumPy picks its best kernel only with these unset.
PYTHON = f"env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE {shlex.quote(sys.executable)}"
PYTHON_ON_ONE_THREAD = f"env OPENBLAS_NUM_THREADS=1 POLARS_MAX_THREADS=1 {PYTHON}"
TUNED = f"{PYTHON} {shlex.quote(str(SCRIPTS / 'tuned_numpy.py'))}"
BASELINE = f"{PYTHON} {shlex.quote(str(SCRIPTS / 'baselines.py'))}"
MODULE = f"{PYTHON} {shlex.quote(str(SCRIPTS / 'time_module.py'))}"
HAS_AVX512 = "avx512f" in Path("/proc/cpuinfo").read_text()


def goal(avx2: float, avx512: float) -> float:
    return avx512 if HAS_AVX512 else avx2


@dataclass
class Case:
    job: str
    ours: str
    baseline: str
    # Empty if our command times the baseline too, and prints its seconds second.
    theirs: str
    goal: float | None = None


def run(command: str) -> tuple[list[float], float]:
    """Seconds and peak megabytes. Jobs of baselines.py and time_module.py report their own seconds."""
    for stale in Path().glob("out*"):
        stale.unlink()
    os.sync()
    started = time.perf_counter()
    with subprocess.Popen(["bash", "-o", "pipefail", "-c", command], stdout=subprocess.PIPE) as process:
        printed = process.stdout.read() if process.stdout else b""
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    if status:
        sys.exit(f"failed: {command}")
    reports = command.startswith((BASELINE, MODULE))
    return [float(text) for text in printed.split()] if reports else [seconds], usage.ru_maxrss * 1024 / 1e6


def missed(is_met: bool) -> str:
    return "" if is_met else " **missed**"


def compare(case: Case) -> str:
    results: dict[str, list[tuple[list[float], float]]] = {case.ours: [], case.theirs or case.ours: []}
    for _ in range(RUNS):
        for command, earlier in results.items():
            if sum(sum(seconds) for seconds, _ in earlier) < PATIENCE:
                earlier.append(run(command))
    our_runs, their_runs = results[case.ours], results[case.theirs or case.ours]
    ours, theirs = min(seconds[0] for seconds, _ in our_runs), min(seconds[-1] for seconds, _ in their_runs)
    our_peak, their_peak = (max(peak for _, peak in runs) for runs in (our_runs, their_runs))
    ratio = theirs / ours
    goal = "" if case.goal is None else f"{case.goal:.3g}×{missed(ratio >= case.goal)}"
    cells = [
        case.job,
        f"{ours:.3f} s, {our_peak:.0f} MB",
        case.baseline,
        f"{theirs:.3f} s, {their_peak:.0f} MB",
    ]
    return f"| {' | '.join(cells)} | {ratio:.2f}× | {goal} |"


def converted(extension: str, options: str = "") -> str:
    name = f"de.{extension}"
    if not Path(name).exists():
        run(f"specnorm convert -q de.vec -o {name} {options}")
    return name


def load(name: str) -> str:
    """The cheapest command that holds every row in memory: it makes two passes."""
    return f"specnorm fit -q -p C+L+C {name} -o /dev/null"


def main_job() -> Iterator[Case]:
    ours = "specnorm normalize -q de.vec -o out.vec"
    yield Case("text to text", ours, "`tuned_numpy.py`", f"{TUNED} de.vec out.vec", goal(4.5, 6))
    yield Case("text to text", f"{ours} --threads 2", "one thread", f"{ours} --threads 1", 1.8)
    yield Case("pipe to pipe", "cat de.vec | specnorm normalize -q - -o - | cat > out.vec", "files", ours)
    npy = converted("npy")
    yield Case(
        "npy to npy",
        f"specnorm normalize -q {npy} -o out.npy",
        "`tuned_numpy.py`",
        f"{TUNED} {npy} out.npy",
        goal(2.5, 3.5),
    )
    for rows, dim, wanted in ((100_000, 1024, goal(2.2, 2.5)), (100, 3072, 10)):
        run(f"{BASELINE} make {rows} {dim} made.npy")
        job, theirs = "specnorm normalize -q made.npy -o out.npy", f"{TUNED} made.npy out.npy"
        yield Case(f"{rows:,} × {dim:,}, npy", job, "`tuned_numpy.py`", theirs, wanted)
    long = converted("17.vec", "--precision 17")
    yield Case(
        "17 digits to text", ours.replace("de.vec", long), "`tuned_numpy.py`", f"{TUNED} {long} out.vec", 3
    )
    alone = TUNED.replace(PYTHON, PYTHON_ON_ONE_THREAD)
    yield Case(
        "text to text, one thread", f"{ours} --threads 1", "`tuned_numpy.py`", f"{alone} de.vec out.vec", 3
    )


def commands() -> Iterator[Case]:
    npy = converted("npy")
    for name in ("de.vec", npy):
        theirs = f"{BASELINE} stats {name}"
        yield Case(f"`stats` {name}", f"specnorm stats -q {name} --json", "float64 Gram", theirs, 2)
    ours = f"specnorm stats -q {npy} --json"
    yield Case(f"`stats` {npy}", ours, "floor", f"{BASELINE} floor 2 {npy}", 1 / 1.3)
    run("specnorm stats -q de.vec --json > de.json")
    check = "specnorm check -q de.vec --reference de.json"
    yield Case("`check` de.vec", check, "float64 Gram", f"{BASELINE} stats de.vec", 2)
    run(f"specnorm fit -q {npy} -o de.transform")
    ours, theirs = f"specnorm apply -q de.transform {npy} -o out.npy", f"apply de.transform {npy} out.npy"
    yield Case(f"`apply` {npy}", ours, "tuned NumPy", f"{BASELINE} {theirs}", 2)
    # Any Python version of these must at least read the files.
    Path("pairs.txt").write_text("Hund Katze 8\nHund Haus 3\nHund Brot 1\n")
    for job, files, rest in (
        ("translate", "de.vec de.vec", "Hund Haus"),
        ("eval similarity", "de.vec", "pairs.txt"),
    ):
        ours = f"specnorm {job} -q {files} {rest}"
        yield Case(f"`{job}` de.vec", ours, "Polars, reading only", f"{BASELINE} polars {files}", 2)


def formats() -> Iterator[Case]:
    texts = [converted(extension, "--precision 4") for extension in ("vec", "glove", "csv", "tsv")]
    for name in [*texts, converted("17.vec", "--precision 17")]:
        yield Case(f"read {name}", load(name), "Polars", f"{BASELINE} polars {name}", 2)
    yield Case("read de.vec", load("de.vec"), "gensim", f"{BASELINE} gensim de.vec", 40)
    yield Case("read de.bin", load(converted("bin")), "gensim", f"{BASELINE} gensim de.bin", 2)
    for extension, job in (("npy", "pipeline None"), ("safetensors", "safetensors")):
        files = f"{converted(extension)} -o out.{extension}"
        theirs = f"{BASELINE} {job} {files.replace('-o ', '')}"
        yield Case(f"copy {extension}", f"specnorm convert -q {files}", "load and save", theirs, 1 / 1.5)
    for extension, decimals in (("vec", ""), ("vec", "4"), ("csv", "")):
        option = f"--precision {decimals}" if decimals else ""
        ours = f"specnorm convert -q de.npy -o out.{extension} {option}"
        theirs = f"{BASELINE} write de.npy out.{extension} {decimals}"
        yield Case(f"write .{extension} {option}".strip(), ours, "Polars", theirs, 2)
    for kind, layout in (("float16", "f2 C"), ("float64", "f8 C"), ("column-major", "f4 F")):
        run(f"{BASELINE} recast {layout} de.npy other.npy")
        ours, theirs = "specnorm convert -q other.npy -o out.npy", f"{BASELINE} recast f4 C other.npy out.npy"
        yield Case(f"{kind} npy to npy", ours, "load and save", theirs, 2)
    yield Case(f"{kind} npy to npy", ours, "floor", f"{BASELINE} floor 0 other.npy out.npy", 1 / 1.3)
    for tool, extension in (("gzip", "gz"), ("zstd", "zst")):
        run(f"{tool} -q -f -3 -c de.vec > de.vec.{extension}")
        name = f"de.vec.{extension}"
        yield Case(f"read {name}", load(name), f"`{tool} -t`", f"{tool} -q -t {name}", 1 / 1.2)
        write = f"specnorm convert -q {converted('npy')} --precision 4 -o out.vec.{extension}"
        yield Case(f"write .vec.{extension}", write, "one thread", f"{write} --threads 1", 1.8)


def tables() -> Iterator[Case]:
    run(f"{BASELINE} make 400000 384 made.npy")
    run(f"{BASELINE} table made.npy made.parquet")
    ours = "specnorm normalize -q made.parquet -o out.parquet"
    theirs = f"{BASELINE} parquet made.parquet out.parquet"
    yield Case("400,000 × 384, Parquet", ours, "pyarrow, `tuned_numpy`", theirs, goal(2, 2.5))
    yield Case("the same in 300 MB", f"{ours} --max-memory 300M --spill-dir .", "in memory", ours)
    run(f"{BASELINE} make 100000 384 made.npy")
    run(f"{BASELINE} table made.npy made.jsonl")
    yield Case(
        "read 100,000 × 384, JSON Lines", load("made.jsonl"), "Polars", f"{BASELINE} jsonl made.jsonl", 2
    )


def shrinking() -> Iterator[Case]:
    run(f"{BASELINE} make 300000 768 made.npy")
    ours = "specnorm normalize -q made.npy -o out.npy -p 'PCA(k=128)'"
    for library in ("scikit-learn", "faiss"):
        theirs = f"{PYTHON} {shlex.quote(str(SCRIPTS / 'peer_pca.py'))} {library} made.npy out.npy 128"
        yield Case("`PCA(k=128)`, 300,000 × 768", ours, library, theirs, 2)


def pipelines() -> Iterator[Case]:
    """Each pipeline should meet one of its two goals."""
    npy = converted("npy")
    # In units of n d² flops: 1 for a Gram matrix, 2 for one in float64, 2 for a rotation.
    flops = {
        "C": 0,
        "L": 0,
        "PR": 1,
        "GeoMediaN": 0,
        "SN": 3,
        "C+L": 0,
        "C+SN+L": 3,
        "I-C+L": 0,
        "SSV": 4,
        "SSVZ": 2.5,
    }
    for name, squares in flops.items():
        ours = f"specnorm normalize -q {npy} -o out.npy -p {name}"
        yield Case(name, ours, "tuned NumPy", f"{BASELINE} pipeline {name} {npy} out.npy", 2)
        yield Case(name, ours, "floor", f"{BASELINE} floor {squares} {npy} out.npy", 1 / 1.3)


def shapes() -> Iterator[Case]:
    for rows, dim in (
        (1000, 50),
        (2_000_000, 25),
        (400_000, 50),
        (100_000, 768),
        (10_000, 4096),
    ):
        run(f"{BASELINE} make {rows} {dim} made.npy")
        ours = "specnorm normalize -q made.npy -o out.npy"
        yield Case(f"{rows:,} × {dim:,}", ours, "`tuned_numpy.py`", f"{TUNED} made.npy out.npy", 2)
        run("specnorm convert -q made.npy -o made.vec --precision 4 2> /dev/null")
        ours, theirs = (command.replace(".npy", ".vec") for command in (ours, f"{TUNED} made.npy out.npy"))
        yield Case("the same as text", ours, "`tuned_numpy.py`", theirs, 2)


def search() -> Iterator[Case]:
    pairs = shlex.quote(str(SCRIPTS.parent / "data/en-de.train.tsv"))
    run(f"specnorm align -q en.vec de.vec -d {pairs} -m proc-b -o aligned --to npy")
    for kind, source, target in (
        ("aligned", "aligned/en.npy", "aligned/de.npy"),
        ("unaligned", "en.vec", converted("npy")),
    ):
        run(f"specnorm convert -q {source} --max-vocab 20000 -o queries.npy")
        ours = f"specnorm translate -q queries.npy {target} --all -k 10 2> /dev/null"
        yield Case(
            f"`translate`, 20,000 {kind}", ours, "bare product", f"{BASELINE} product queries.npy {target}", 2
        )
    for rows, dim in ((8000, 100), (150_000, 200)):
        for name, noise in (("a.npy", 0), ("b.npy", 0.25)):
            run(f"{BASELINE} make {rows} {dim} {name} {noise}")
            Path(f"{name}.vocab").write_text("".join(f"{row}\n" for row in range(rows)))
        for name, listed in (("train.txt", range(3000)), ("test.txt", range(3000, 5000))):
            Path(name).write_text("".join(f"{row} {row}\n" for row in listed))
        shape = f"{rows:,} × {dim}"
        ours = "specnorm eval bli -q a.npy b.npy -d test.txt"
        yield Case(f"`eval bli`, {shape}", ours, "NumPy", f"{BASELINE} bli a.npy b.npy test.txt", 2)
        ours = "specnorm sweep -q a.npy b.npy -d train.txt --test test.txt -p None -p I-C+SN+L"
        theirs = f"{BASELINE} sweep a.npy b.npy train.txt test.txt None I-C+SN+L"
        yield Case(f"`sweep`, {shape}", ours, "NumPy", theirs, 2)
        if rows < 100_000:
            ours = "specnorm eval foscttm -q a.npy b.npy"
            yield Case(f"`eval foscttm`, {shape}", ours, "NumPy", f"{BASELINE} foscttm a.npy b.npy", 2)


def library() -> Iterator[Case]:
    """The Python module, in one process with its baseline."""
    npy = converted("npy")
    for rows, dim in ((3000, 100), (40_000, 512)):
        run(f"{BASELINE} make {rows} {dim} made{dim}.npy")
    for shape, name, wanted in (
        ("200,000 × 300", npy, goal(2, 3)),
        ("3,000 × 100", "made100.npy", 2),
        ("40,000 × 512", "made512.npy", 2),
    ):
        yield Case(
            f"`normalize`, {shape}", f"{MODULE} normalize {name}", "`tuned_numpy.normalize`", "", wanted
        )
    yield Case("`normalize`, alone", f"{MODULE} alone {npy}", "a copy of the input", f"{MODULE} copy {npy}")
    seconds = run(f"{MODULE} vector")[0][0]
    print(f"| `apply`, one vector of 384 | {seconds * 1e6:.0f} µs | | | | 100 µs{missed(seconds < 100e-6)} |")
    yield Case("`load` de.vec", f"{MODULE} load de.vec", "gensim", f"{BASELINE} gensim de.vec", 100)


def large() -> Iterator[Case]:
    run("(echo 2000000 300; for copy in {1..10}; do tail -n +2 de.vec; done) > large.vec")
    ours = "specnorm normalize -q large.vec -o out.vec"
    yield Case("2,000,000 × 300", ours, "200,000 × 300", ours.replace("large", "de"), 1 / 11)
    yield Case("the same in 256 MB", f"{ours} --max-memory 256M --spill-dir .", "in memory", ours, 1 / 1.5)
    run("specnorm fit -q de.vec -o de.transform")
    yield Case(
        "`apply`",
        "specnorm apply -q de.transform large.vec -o out.npy",
        "`convert`",
        "specnorm convert -q large.vec -o out.npy",
    )


GROUPS: dict[str, Callable[[], Iterator[Case]]] = {
    "main": main_job,
    "commands": commands,
    "formats": formats,
    "tables": tables,
    "shrinking": shrinking,
    "pipelines": pipelines,
    "shapes": shapes,
    "search": search,
    "library": library,
    "large": large,
}


def main(binary: str, vectors: str, *groups: str) -> None:
    built, real = Path(binary).resolve().parent, Path(vectors).resolve()
    os.environ["PATH"] = os.pathsep.join([str(built), os.environ["PATH"]])
    with tempfile.TemporaryDirectory(dir=real) as folder:
        os.chdir(folder)
        for name in ("en.vec", "de.vec"):
            Path(name).symlink_to(real / name)
        for group in groups or [group for group in GROUPS if group != "large"]:
            print(f"\n| {group} | specnorm | Baseline | Its cost | Ratio | Goal |\n{'|---' * 6}|")
            for case in GROUPS[group]():
                print(compare(case), flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 3 or not set(sys.argv[3:]) <= set(GROUPS):
        sys.exit(f"{__doc__}\nGroups: {', '.join(GROUPS)}")
    main(*sys.argv[1:])
