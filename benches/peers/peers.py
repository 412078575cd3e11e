"""Checks one peer against a model's reference points, times its gradient, and prints a JSON line.

PEERS_CACHE    where tools and binaries go (default: $HOME/.cache/autodiff-peers)
PEERS_SECONDS  time spent measuring (default: 0.5)
PEERS_CPU      the CPU to pin to (default: the last one allowed)
CXX            the C++ compiler (default: g++, or else the one that comes with CmdStan)
XLA_FLAGS      if set, replaces the flags that JAX is given
"""

import argparse
import contextlib
import fcntl
import functools
import hashlib
import json
import math
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

Command = Sequence[object]

CMDSTAN = "cmdstan=2.39"
JAX = "jax==0.10.2"
TOLERANCE = 1e-9
STANC_FLAGS = ["--O1"]
CXX_FLAGS = """-std=c++17 -O3 -march=native -pthread -w -DNDEBUG -DSTAN_NO_RANGE_CHECKS
    -D_REENTRANT -DBOOST_DISABLE_ASSERTS -DTBB_INTERFACE_NEW""".split()
# The second flag has XLA compile whole loops rather than dispatch each operation in them.
XLA_FLAGS = (
    "--xla_cpu_multi_thread_eigen=false --xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=1000000000"
)

HERE = Path(__file__).resolve().parent
MODELS = HERE / "models"
CACHE = Path(os.environ.get("PEERS_CACHE") or Path.home() / ".cache/autodiff-peers").resolve()
SECONDS = os.environ.get("PEERS_SECONDS") or "0.5"
CPU = os.environ.get("PEERS_CPU") or str(max(os.sched_getaffinity(0)))


class Failure(Exception):
    """One peer could not be run on one model."""


def note(message: str) -> None:
    print(f"peers: {message}", file=sys.stderr, flush=True)


def call(command: Command, **options: Any) -> str:
    """Runs a command in the cache directory and returns its standard output."""
    words = [str(word) for word in command]
    try:
        done = subprocess.run(words, cwd=CACHE, capture_output=True, text=True, **options)
    except OSError as error:
        raise Failure(f"cannot run {command[0]}: {error.strerror}") from None
    if done.returncode:
        raise Failure(f"{shlex.join(words)} failed:\n{(done.stdout + done.stderr)[-4000:]}")
    return str(done.stdout)


@contextlib.contextmanager
def locked() -> Iterator[None]:
    """Lets one process at a time install or compile into the cache."""
    with open(CACHE / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def install(name: str, *commands: Command) -> Path:
    """Returns CACHE/name, running `commands` first unless it is already there."""
    target, unfinished = CACHE / name, CACHE / f"{name}.unfinished"
    if target.exists() and not unfinished.exists():
        return target
    with locked():
        if unfinished.exists() or not target.exists():
            note(f"installing {name} into {target}")
            unfinished.touch()
            if target.is_symlink():
                target.unlink()
            shutil.rmtree(target, ignore_errors=True)
            try:
                for command in commands:
                    call(command)
            except Failure as failure:
                sys.exit(f"peers: {failure}")
            unfinished.unlink()
    return target


def build(target: Path, steps: Callable[[Path, Path], list[Command]]) -> Path:
    """Returns `target`, made if absent by the commands `steps(scratch, output)`."""
    if target.exists():
        return target
    with locked():
        if not target.exists():
            note(f"compiling {target.name}")
            with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
                output = Path(scratch) / "output"
                for command in steps(Path(scratch), output):
                    call(["nice", *command])
                output.rename(target)
    return target


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


@functools.cache
def stan_toolchain() -> tuple[Path, Command, list[Any], Path]:
    """Installs CmdStan and compiles what all models share."""
    prefix = install("stan", ["micromamba", "create", "-y", "-p", CACHE / "stan", "-c", "conda-forge", CMDSTAN])
    cmdstan = prefix / "bin/cmdstan"
    libs = cmdstan / "stan/lib/stan_math/lib"
    includes = [cmdstan / "stan/src", libs.parent, prefix / "include"]
    includes += [*cmdstan.glob("stan/lib/rapidjson_*"), *libs.glob("eigen_*"), *libs.glob("boost_*")]
    includes += [*libs.glob("sundials_*/include"), *libs.glob("sundials_*/src/sundials")]
    compiler = os.environ.get("CXX") or shutil.which("g++") or str(next(prefix.glob("bin/*-g++")))
    cxx: list[object] = [*shlex.split(compiler), *CXX_FLAGS, *(f"-I{path}" for path in includes)]

    # The predefined macros identify both the compiler and what -march=native means here.
    macros = sorted(call([*cxx, "-dM", "-E", "-x", "c++", os.devnull]).splitlines())
    folder = CACHE / f"build-{digest(cxx, macros)}"
    folder.mkdir(exist_ok=True)
    header = folder / "stan.hpp"
    if not header.exists():
        header.write_text("#include <stan/model/model_header.hpp>\n")
    build(folder / "stan.hpp.gch", lambda _, out: [[*cxx, "-x", "c++-header", header, "-o", out]])
    cxx += ["-include", header]
    source = HERE / "stan_driver.cpp"
    driver = build(
        folder / f"driver-{digest(source.read_text())}.o",
        lambda _, out: [[*cxx, "-c", source, "-o", out]],
    )
    link = [driver, f"-L{prefix}/lib", f"-Wl,--disable-new-dtags,-rpath,{prefix}/lib", "-ltbb"]
    link += [next(libs.glob(f"sundials_*/lib/libsundials_{name}.a")) for name in ("cvodes", "nvecserial")]
    return cmdstan / "bin/stanc", cxx, link, folder


def stan_command(name: str) -> Command:
    source = MODELS / f"{name}.stan"
    stanc, cxx, link, folder = stan_toolchain()
    binary = build(
        folder / f"{name}-{digest(source.read_text(), STANC_FLAGS, link[0].name)}",
        lambda scratch, out: [
            [stanc, *STANC_FLAGS, "--name=peer_model", f"--o={scratch}/model.cpp", source],
            [*cxx, scratch / "model.cpp", *link, "-o", out],
        ],
    )
    return [binary]


def jax_command(name: str) -> Command:
    source = MODELS / f"{name}.py"
    python = CACHE / "venv/bin/python"
    install("venv", [sys.executable, "-m", "venv", CACHE / "venv"], [python, "-m", "pip", "install", JAX])
    return [python, "-B", HERE / "jax_driver.py", source]


# For each peer: how to get its command line, and which timing is its ns_per_gradient.
PEERS = {"stan": (stan_command, "ns_propto"), "jax": (jax_command, "ns_in_scan")}


def worst_error(got: list[float], want: list[float]) -> float:
    """The largest |got - want| / max(1, |want|); infinite for a NaN or a wrong length."""
    if len(got) != len(want) or not all(map(math.isfinite, got)):
        return math.inf
    return max(abs(g - w) / max(1.0, abs(w)) for g, w in zip(got, want, strict=True))


def measure(peer: str, folder: Path) -> dict[str, object]:
    """The driver reports the value and the gradient at each point, and timings at the first."""
    command, timing = PEERS[peer]
    path = folder / "reference.json"
    reference = json.loads(path.read_text())
    references, tolerance = reference["points"], reference.get("tolerance", TOLERANCE)
    env = {"XLA_FLAGS": XLA_FLAGS, **os.environ, "JAX_PLATFORMS": "cpu"}
    env.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    points = "".join(" ".join(map(repr, point["theta"])) + "\n" for point in references)
    pinned = ["taskset", "-c", CPU, *command(folder.name), folder / "data.json", SECONDS]
    report = json.loads(call(pinned, input=points, env=env))
    error = 0.0
    for got, want in zip(report["points"], references, strict=True):
        error = max(error, worst_error([got.pop("logp")], [want["logp"]]))
        error = max(error, *(worst_error(grad, want["grad"]) for grad in got.values()))
    if error > tolerance:
        raise Failure(f"differs from {path} by {error:.2g}, more than {tolerance:g}")
    return {"ns_per_gradient": report["ns"][timing], **report["ns"], "max_error": error, "version": report["version"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dir", type=Path, help="a folder with data.json and reference.json in a subfolder per model")
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("model", choices=sorted(path.stem for path in MODELS.glob("*.stan")))
    arguments = parser.parse_args()
    CACHE.mkdir(parents=True, exist_ok=True)
    try:
        print(json.dumps(measure(arguments.peer, arguments.dir.resolve() / arguments.model)))
    except (Failure, OSError) as failure:
        sys.exit(f"peers: {arguments.peer} {arguments.model}: {failure}")


if __name__ == "__main__":
    main()
