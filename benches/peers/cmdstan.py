"""Samples one model with CmdStan's default settings, four chains at once, and prints a JSON line.

The line has the seconds that the run took, those that compiling the model took, and the files of the draws.
The compiler, its flags and the cache are those of peers.py.
"""

import argparse
import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from peers import CACHE, MODELS, STANC_FLAGS, Failure, build, call, digest, stan_toolchain

CHAINS = 4


def program(name: str) -> tuple[Path, float]:
    """The model with CmdStan's command line, and the seconds that it took to compile when it was built."""
    source = MODELS / f"{name}.stan"
    stanc, cxx, link, folder = stan_toolchain()
    cmdstan = stanc.parent.parent
    includes = [f"-I{path}" for path in (cmdstan / "src", *cmdstan.glob("lib/CLI11-*"))]
    # The main.o that comes with CmdStan aligns Eigen's arrays for another processor.
    main = build(
        folder / "main.o", lambda _, out: [[*cxx, *includes, "-c", cmdstan / "src/cmdstan/main.cpp", "-o", out]]
    )
    binary = folder / f"cmdstan-{name}-{digest(source.read_text(), STANC_FLAGS)}"
    seconds, start = binary.with_suffix(".seconds"), time.perf_counter()
    build(
        binary,
        lambda scratch, out: [
            [stanc, *STANC_FLAGS, "--name=peer_model", f"--o={scratch}/model.cpp", source],
            [*cxx, scratch / "model.cpp", main, *link[1:], "-o", out],
        ],
    )
    if not seconds.exists():
        seconds.write_text(str(time.perf_counter() - start))
    return binary, float(seconds.read_text())


def sample(folder: Path, seed: int, out: Path) -> dict[str, object]:
    binary, compile_seconds = program(folder.name)
    files = [out / f"stan_{chain}.csv" for chain in range(1, CHAINS + 1)]
    common = ["data", f"file={folder / 'data.json'}", "random", f"seed={seed}", "output"]
    commands = [[binary, f"id={chain}", "sample", *common, f"file={file}"] for chain, file in enumerate(files, 1)]
    with ThreadPoolExecutor(CHAINS) as pool:
        start = time.perf_counter()
        list(pool.map(call, commands))
        seconds = time.perf_counter() - start
    return {"seconds": seconds, "compile_seconds": compile_seconds, "files": list(map(str, files))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dir", type=Path, help="a folder with data.json in a subfolder per model")
    parser.add_argument("model", choices=sorted(path.stem for path in MODELS.glob("*.stan")))
    parser.add_argument("seed", type=int)
    parser.add_argument("out", type=Path, help="the folder for the draws")
    arguments = parser.parse_args()
    CACHE.mkdir(parents=True, exist_ok=True)
    try:
        print(json.dumps(sample(arguments.dir.resolve() / arguments.model, arguments.seed, arguments.out.resolve())))
    except (Failure, OSError) as failure:
        sys.exit(f"cmdstan: {arguments.model}: {failure}")


if __name__ == "__main__":
    main()
