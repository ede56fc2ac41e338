#!/usr/bin/env python3
"""Measure a JVM against the JDK's own HotSpot, interleaved in one run. See README.md."""

from __future__ import annotations

import argparse
import hashlib
import json
import os
import re
import select
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import tomllib
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass
from fnmatch import fnmatch
from pathlib import Path
from statistics import fmean, geometric_mean, median
from typing import Any

HERE = Path(__file__).resolve().parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "sunda-bench"
DEBIAN_JARS = Path("/usr/share/java")
DEBIAN_JNI = [f"/usr/lib/{os.uname().machine}-linux-gnu/jni", "/usr/lib/jni"]
AMBIENT_OPTIONS = {"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS", "CLASSPATH"}
OURS = "ours"

Samples = dict[str, list[float]]  # by Vm.label


class Failure(Exception):
    """Why a row has no figure."""


@dataclass(frozen=True)
class Effort:
    forks: int  # fresh processes per VM and row
    warm: float  # multiplies a row's warm-up time
    extensions: int  # times that warm-up grows by half if the VM is not yet warm
    batches: int
    batch_seconds: float
    launches: int  # of a whole-process row


FULL = Effort(forks=3, warm=1, extensions=4, batches=9, batch_seconds=0.04, launches=21)
QUICK = Effort(forks=1, warm=0.33, extensions=0, batches=5, batch_seconds=0.02, launches=5)


@dataclass(frozen=True)
class Jdk:
    home: Path

    @staticmethod
    def find(home: str | None) -> Jdk:
        home = home or os.environ.get("JAVA_HOME")
        if home:
            return Jdk(Path(home).resolve())
        javac = shutil.which("javac")
        if not javac:
            sys.exit("no JDK: set JAVA_HOME or put javac on PATH")
        return Jdk(Path(javac).resolve().parents[1])

    @property
    def release(self) -> int:
        text = (self.home / "release").read_text()
        return int(re.findall(r'JAVA_VERSION="(\d+)', text)[0])

    @property
    def environment(self) -> dict[str, str]:
        kept = {name: value for name, value in os.environ.items() if name not in AMBIENT_OPTIONS}
        return kept | {"JAVA_HOME": str(self.home), "LC_ALL": "C.UTF-8", "TZ": "UTC"}

    @property
    def cc(self) -> list[str]:
        include = self.home / "include"
        return ["cc", "-O2", "-g", "-Wall", "-Wextra", "-Werror", "-Wno-unused-parameter", "-pthread",
                f"-I{include}", f"-I{include}/linux"]

    def tool(self, name: str) -> str:
        return str(self.home / "bin" / name)


@dataclass(frozen=True)
class Vm:
    label: str
    launcher: list[str]
    libjvm: Path

    def failure(self, why: str, stderr: str = "") -> Failure:
        who = "" if self.label == OURS else f"the anchor ({self.label}): "
        return Failure(f"{who}{why}\n{stderr[-800:]}".rstrip())


@dataclass(frozen=True)
class Result:
    name: str
    unit: str = ""
    anchor: float = 0
    ours: float = 0
    ratio: float = 0
    collector: str = ""
    note: str = ""
    failure: str = ""

    @staticmethod
    def of(name: str, unit: str, samples: Samples, note: str) -> Result:
        best = best_anchor(samples)
        anchor, ours = median(samples[best]), median(samples[OURS])
        return Result(name, unit, anchor, ours, anchor / ours, best, note)

    def __str__(self) -> str:
        if self.failure:
            return f"{self.name:32} FAIL " + self.failure.replace("\n", "\n     ")
        anchor, ours = (f"{value:,.{2 if value < 1000 else 0}f} {self.unit}" for value in (self.anchor, self.ours))
        return f"{self.name:32} {anchor:>14} {ours:>14} {self.ratio:7.3f}  {self.collector:8} {self.note}".rstrip()


def best_anchor(samples: Samples) -> str:
    return min((label for label in samples if label != OURS), key=lambda label: median(samples[label]))


class Row:
    def __init__(self, group: str, name: str, folder: Path, spec: dict[str, Any], jdk: Jdk, cache: Path) -> None:
        self.group, self.key, self.name = group, name, f"{group}/{name}"
        self.folder, self.spec, self.jdk = folder, spec, jdk
        self.jars = [str(DEBIAN_JARS / f"{jar}.jar") for jar in spec.get("jars", [])]
        self.figures = [self.name] if "ops" in spec else [f"{self.name}:time", f"{self.name}:rss"]
        digest = hashlib.sha256(f"{jdk.home}{jdk.release}".encode())
        for path in sorted(p for top in (folder, HERE / "harness") for p in top.rglob("*") if p.is_file()):
            digest.update(path.name.encode() + path.read_bytes())
        self.built = cache / digest.hexdigest()[:16]

    def build(self) -> None:
        """Compile *.java into classes/, each NAME.c into libNAME.so, and the C programs."""
        if self.built.exists():
            return
        self.built.parent.mkdir(parents=True, exist_ok=True)
        cc = self.jdk.cc
        # A case may be compiled for a release that is too old for the harness.
        harness = [] if "javac" in self.spec else [HERE / "harness/Row.java"]
        steps: list[list[str | Path]] = [
            [self.jdk.tool("javac"), "-encoding", "UTF-8", "-proc:none", "-d", "classes",
             *self.spec.get("javac", []),
             "-cp", ":".join(["classes", *self.jars]), *harness, *self.folder.glob("*.java")]]
        for source in [HERE / "harness/measure.c", *self.folder.glob("*.c")]:
            if source.stem in ("measure", "host"):
                steps.append([*cc, source, "-o", source.stem, "-ldl"])
            else:
                steps.append([*cc, "-shared", "-fPIC", source, "-o", f"lib{source.stem}.so"])
        if script := self.spec.get("build"):
            steps.append(["/bin/bash", "-ec", f"JAVA_HOME={shlex.quote(str(self.jdk.home))}\n{script}"])
        with tempfile.TemporaryDirectory(dir=self.built.parent) as scratch:
            (out := Path(scratch) / "out").mkdir()
            for step in steps:
                done = subprocess.run(step, cwd=out, env=self.jdk.environment, capture_output=True, text=True)
                if done.returncode:
                    sys.exit(f"{self.group} does not build (missing packages? try make bench)\n{done.stderr[-1500:]}")
            with suppress(OSError):  # another run built it meanwhile
                out.rename(self.built)

    def command(self, vm: Vm) -> list[str]:
        libraries = ":".join([str(self.built), *DEBIAN_JNI])
        options = [*self.spec.get("options", []), f"-Djava.library.path={libraries}"]
        if heap := self.spec.get("heap"):
            options += [f"-Xms{heap}", f"-Xmx{heap}"]
        classpath = ":".join([str(self.built / "classes"), *self.jars])
        if script := self.spec.get("command"):
            names = {"JAVA": " ".join(vm.launcher), "CP": classpath, "LIBPATH": libraries, "CASE": str(self.folder),
                     "BUILT": str(self.built)}
            start = "".join(f"{name}={shlex.quote(value)}\n" for name, value in names.items())
            return ["/bin/bash", "-ec", f'{start}jni_cc() {{ {shlex.join(self.jdk.cc)} "$@"; }}\n{script}']
        if self.spec.get("host"):
            inherited = [option for option in vm.launcher[1:] if option.startswith(("-X", "-D"))]
            return [str(self.built / "host"), str(vm.libjvm), *inherited, *options, f"-Djava.class.path={classpath}"]
        args = [self.key, str(self.spec["ops"])] if "ops" in self.spec else self.spec.get("args", [])
        return [*vm.launcher, *options, "-cp", classpath, self.spec["main"],
                *(arg.replace("$GROUP", str(self.folder)) for arg in args)]


class Worker:
    """A VM that serves one row (see harness/Row.java). It is frozen between its batches, so that its
    compiler and collector threads neither work off the clock nor disturb the other VMs."""

    def __init__(self, row: Row, vm: Vm, limit: float, stack: ExitStack) -> None:
        self.vm, self.limit, self.checksum, self.units = vm, limit, 0, 1
        self.stderr = stack.enter_context(tempfile.TemporaryFile("w+", errors="backslashreplace"))
        scratch = stack.enter_context(tempfile.TemporaryDirectory())
        self.process = subprocess.Popen(row.command(vm), cwd=scratch, env=row.jdk.environment, bufsize=0,
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self.stderr,
                                        process_group=0)
        assert self.process.stdin and self.process.stdout
        self.requests, self.answers = self.process.stdin, self.process.stdout
        stack.callback(self.close)

    def send(self, number: int) -> None:
        if self.process.returncode is None:
            os.killpg(self.process.pid, number)

    def close(self) -> None:
        self.requests.close()
        self.send(signal.SIGCONT)
        try:
            self.process.wait(timeout=3)
        except subprocess.TimeoutExpired:
            self.send(signal.SIGKILL)
            self.process.wait()

    def failure(self, why: str) -> Failure:
        self.close()
        self.stderr.seek(0)
        return self.vm.failure(f"{why} (status {self.process.returncode})", self.stderr.read())

    def ask(self, units: int) -> tuple[int, float]:
        """The sum of that many units' checksums, and the seconds that it took by this program's clock."""
        self.send(signal.SIGCONT)
        start, output = time.perf_counter(), b""
        with suppress(BrokenPipeError):
            self.requests.write(b"%d\n" % units)
        while not (answer := re.search(rb"checksum ([0-9a-f]+)\n", output)):
            if not select.select([self.answers], [], [], max(0, start + self.limit - time.perf_counter()))[0]:
                raise self.failure(f"no checksum in {self.limit:.0f} s")
            if not (more := self.answers.read(65536)):
                raise self.failure("ended with no checksum")
            output = output[-64:] + more
        seconds = time.perf_counter() - start
        self.send(signal.SIGSTOP)
        return int(answer.group(1), 16), seconds

    def batch(self) -> float:
        """Seconds per unit."""
        total, seconds = self.ask(self.units)
        if total != self.checksum * self.units % 2**64:
            raise self.vm.failure(f"wrong checksum in a batch of {self.units}")
        return seconds / self.units

    def usage(self) -> tuple[float, int]:
        """Processor seconds and page faults so far."""
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK"), int(fields[7])

    def warm(self, seconds: float, effort: Effort) -> None:
        """Size the batches by time, and run until the VM has had its share of the processor, has stopped
        speeding up, and has stopped touching fresh memory."""
        start, (cpu_before, _), sized = time.perf_counter(), self.usage(), False
        times: list[float] = []
        for extension in range(effort.extensions + 1):
            while not sized or time.perf_counter() - start < seconds * 1.5**extension:
                _, faults_before = self.usage()
                times.append(self.batch())
                wanted = max(1, round(effort.batch_seconds / min(times[-3:])))
                self.units = min(self.units * 4, wanted)
                sized = len(times) >= 3 and self.units == wanted
            cpu, faults = self.usage()
            third = len(times) // 3
            speeding_up = min(times[-third:]) < 0.95 * min(times[:-third])
            if cpu - cpu_before > 0.8 * seconds and not speeding_up and faults - faults_before < 400:
                break


def steady(row: Row, vms: list[Vm], effort: Effort, limit: float) -> list[Result]:
    """Nanoseconds per operation once warm. The first fork picks the anchor's collector."""
    samples: Samples = {vm.label: [] for vm in vms}
    pauses, checksum = row.spec.get("pauses", False), None
    for _ in range(effort.forks):
        with ExitStack() as stack:
            times: dict[Worker, list[float]] = {}
            for vm in (vm for vm in vms if vm.label in samples):
                worker = Worker(row, vm, limit, stack)
                worker.checksum, _ = worker.ask(1)
                checksum = checksum or worker.checksum
                if worker.checksum != checksum:
                    raise vm.failure(f"checksum {worker.checksum:x}, expected {checksum:x}")
                times[worker] = []
            for worker in times:
                worker.warm(row.spec.get("warm", 0.5) * effort.warm, effort)
            batches = effort.batches * (8 if pauses else 1)
            for done in range(batches):
                for worker, taken in times.items():  # a VM far too slow for the batch time gets fewer batches
                    if done < 3 or sum(taken) * worker.units < 4 * batches * effort.batch_seconds:
                        taken.append(worker.batch())
        for worker, taken in times.items():
            samples[worker.vm.label].append((fmean if pauses else median)(taken) * 1e9 / row.spec["ops"])
        samples = {label: samples[label] for label in (best_anchor(samples), OURS)}
    return [Result.of(row.name, "ns", samples, row.spec.get("note", ""))]


def launch(row: Row, vm: Vm, limit: float) -> tuple[tuple[bytes, str], float, float]:
    """What one whole process printed and wrote, its milliseconds, and its peak resident MiB."""
    with tempfile.TemporaryDirectory() as scratch, tempfile.NamedTemporaryFile("r") as report:
        process = subprocess.Popen([row.built / "measure", report.name, *row.command(vm)], cwd=scratch,
                                   env=row.jdk.environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                                   stderr=subprocess.PIPE, process_group=0)
        try:
            stdout, stderr = process.communicate(timeout=limit)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            process.communicate()
            raise vm.failure(f"no end in {limit:.0f} s") from None
        if process.returncode:
            raise vm.failure(f"status {process.returncode}", stderr.decode(errors="backslashreplace"))
        written = b"".join(path.read_bytes() for path in sorted(Path(scratch).rglob("*.class")))
        nanoseconds, kibibytes = map(int, report.read().split())
        return (stdout, hashlib.sha256(written).hexdigest()), nanoseconds / 1e6, kibibytes / 1024


def whole(row: Row, vms: list[Vm], effort: Effort, limit: float) -> list[Result]:
    """Wall time and peak memory of whole processes. Each VM's first launch only fills caches."""
    walls: Samples = {vm.label: [] for vm in vms}
    peaks: Samples = {vm.label: [] for vm in vms}
    expected = None
    for done in range(effort.launches + 1):
        for vm in vms:
            if done > 3 and sum(walls[vm.label]) > 500 * effort.launches:
                continue
            output, wall, peak = launch(row, vm, limit)
            expected = expected or output
            if output != expected:
                raise vm.failure(f"wrong output: {output[0][:200]!r}" if output[0] != expected[0] else "wrong files")
            if done:
                walls[vm.label].append(wall)
                peaks[vm.label].append(peak)
    return [Result.of(row.figures[0], "ms", walls, ""), Result.of(row.figures[1], "MiB", peaks, "")]


def load(root: Path, jdk: Jdk, cache: Path) -> list[Row]:
    rows = []
    for path in sorted(root.glob("*/bench.toml")):
        own = tomllib.loads(path.read_text())
        folder = root / own.get("like", path.parent.name)
        base = tomllib.loads((folder / "bench.toml").read_text())
        for name, spec in base["rows"].items():
            if "case" in spec:
                folder = root.parent / "tests/cases" / spec["case"]
                spec = {"main": "Main"} | tomllib.loads((folder / "case.toml").read_text())
            rows.append(Row(path.parent.name, name, folder, base | spec | (own if "like" in own else {}), jdk, cache))
    return rows


def contestants(args: argparse.Namespace, jdk: Jdk) -> list[Vm]:
    """The anchors, whose output is the truth, and then the VM under test."""
    java, hotspot = [jdk.tool("java"), *args.anchor_option], jdk.home / "lib/server/libjvm.so"
    if args.anchor:
        build = Path(args.anchor).absolute()
        anchors = [Vm("build", [str(build), *args.anchor_option], build.with_name("libjvm.so"))]
    elif any(re.fullmatch(r"-XX:\+Use\w+GC", option) for option in args.anchor_option):
        anchors = [Vm("chosen", java, hotspot)]
    else:
        anchors = [Vm("default", java, hotspot), Vm("serial", [*java, "-XX:+UseSerialGC"], hotspot)]
    program, *options = shlex.split(args.java)
    if not (found := shutil.which(program, path=f"{jdk.home}/bin:{os.environ['PATH']}")):
        sys.exit(f"no launcher at {program}")
    launcher = Path(found).absolute()
    beside = hotspot if launcher.samefile(java[0]) else launcher.parent / "libjvm.so"
    return [*anchors, Vm(OURS, [str(launcher), *options], Path(args.libjvm or beside).absolute())]


def summary(results: list[Result]) -> dict[str, Any]:
    worst = min(results, key=lambda result: result.ratio)
    ran = [result.ratio for result in results if not result.failure]
    return {"geomean": geometric_mean(ran) if ran else 0, "worst": worst.name, "worst_ratio": worst.ratio,
            "failed": len(results) - len(ran)}


def named(figure: str, name: str) -> bool:
    return any(fnmatch(figure, name.rstrip("/") + rest) for rest in ("", "/*", ":*"))


def run(args: argparse.Namespace, cache: Path) -> int:
    jdk, names = Jdk.find(args.jdk), args.names or ["*"]
    vms, rows = contestants(args, jdk), load(args.root.resolve(), jdk, cache)
    for name in names:
        if not any(named(figure, name) for row in rows for figure in row.figures):
            sys.exit(f"no such group or row: {name}")
    wanted = {figure for row in rows for figure in row.figures if any(named(figure, name) for name in names)}
    rows = [row for row in rows if wanted.intersection(row.figures)]

    def say(line: object) -> None:
        print(line, file=sys.stderr if args.json else sys.stdout, flush=True)

    for group in sorted({row.group for row in rows if jdk.release < row.spec.get("jdk", 17)}):
        say(f"{group}: skipped on JDK {jdk.release}")
    if not (rows := [row for row in rows if jdk.release >= row.spec.get("jdk", 17)]):
        sys.exit("nothing to measure")
    if os.getloadavg()[0] > len(os.sched_getaffinity(0)):
        say("the machine is busy: expect noise")
    say(f"{f'JDK {jdk.release}':32} {'anchor':>14} {'ours':>14} {'ratio':>7}  anchor's GC")
    groups: dict[str, list[Result]] = {}
    for row in rows:
        row.build()
        if args.verbose:
            say(shlex.join(row.command(vms[-1])))
        try:
            results = (steady if "ops" in row.spec else whole)(row, vms, QUICK if args.quick else FULL, args.limit)
        except (Failure, OSError) as failure:
            results = [Result(figure, failure=str(failure)) for figure in row.figures]
        for result in (result for result in results if result.name in wanted):
            groups.setdefault(row.group, []).append(result)
            say(result)

    totals = {group: summary(results) for group, results in groups.items()}
    for group, total in totals.items():
        say(f"{group}: geomean {total['geomean']:.3f}, worst {total['worst']} {total['worst_ratio']:.3f}"
            + (f", {total['failed']} FAILED" if total["failed"] else ""))
    failed = any(total["failed"] for total in totals.values())
    geomean = 0 if failed else min(total["geomean"] for total in totals.values())
    worst = min(total["worst_ratio"] for total in totals.values())
    figure = worst if args.min_row and not args.min_geomean else geomean
    passed = not failed and geomean >= args.min_geomean and worst >= args.min_row
    if args.json:
        print(json.dumps({"jdk": jdk.release, "quick": args.quick, "passed": passed, "figure": figure, "groups": totals,
                          "rows": [asdict(result) for results in groups.values() for result in results]}))
    else:
        print(f"{figure:.3f}")
    return 0 if passed else 1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="groups, rows or patterns, such as 'startup/*:rss' (default: all)")
    parser.add_argument("--java", default="target/release/sunda", help="the launcher under test, with any options")
    parser.add_argument("--libjvm", help="the libjvm.so under test (default: beside the launcher)")
    parser.add_argument("--jdk", help="the JDK to build with and run both on (default: JAVA_HOME, else javac's)")
    parser.add_argument("--anchor", help="another build's launcher, to measure against in place of HotSpot")
    parser.add_argument("--anchor-option", action="append", default=[], help="a VM option for the anchor only")
    parser.add_argument("--root", type=Path, default=HERE, help="the folder that holds the groups")
    parser.add_argument("--quick", action="store_true", help="one short fork per row: not a figure to quote")
    parser.add_argument("--json", action="store_true", help="print one JSON object; the table goes to standard error")
    parser.add_argument("--min-geomean", type=float, default=0, help="exit 1 if a group's geometric mean is lower")
    parser.add_argument("--min-row", type=float, default=0, help="exit 1 if a row's ratio is lower")
    parser.add_argument("--limit", type=float, default=60, help="seconds to wait for one answer or one launch")
    parser.add_argument("-v", "--verbose", action="store_true", help="print each row's command")
    args = parser.parse_intermixed_args()
    if args.root.resolve() == HERE:
        return run(args, CACHE)
    with tempfile.TemporaryDirectory() as cache:  # another root leaves nothing behind
        return run(args, Path(cache))


if __name__ == "__main__":
    sys.exit(main())
