"""Runs each contestant in a process of its own, and prints time, memory, quality and ratio."""

import argparse
import json
import os
import pkgutil
import subprocess
import sys
import tempfile
from dataclasses import asdict
from importlib import import_module
from pathlib import Path

import numpy as np

from benchmarks import races
from benchmarks.race import Contestant, Race, Result, measure

# Where these are set, they hold BLAS to old instructions.
_UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


def _all_races() -> dict[str, tuple[str, Race]]:
    topics = [module.name for module in pkgutil.iter_modules(races.__path__)]
    return {
        race.name: (topic, race)
        for topic in topics
        for race in import_module(f"benchmarks.races.{topic}").RACES
    }


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help="races or topics to run; all by default")
    parser.add_argument("--list", action="store_true", help="list the races")
    parser.add_argument("--scale", type=float, default=1.0, help="share of the rows to use")
    parser.add_argument("--no-peers", action="store_true", help="run only Beltrami")
    parser.add_argument("--save", type=Path, help="folder for the results and the maps")
    parser.add_argument("--child", nargs=3, help=argparse.SUPPRESS)
    return parser.parse_args()


def _as_child(options: argparse.Namespace) -> None:
    topic, contestant_name, report = options.child
    listed = import_module(f"benchmarks.races.{topic}").RACES
    race = next(race for race in listed if race.name == options.names[0])
    contestant = next(each for each in race.contestants if each.name == contestant_name)
    result, output = measure(race, contestant, options.scale)
    Path(report).write_text(json.dumps(asdict(result)))
    if options.save and isinstance(output, np.ndarray):
        np.save(options.save / f"{race.name}.{contestant.name}.npy", np.asarray(output))


def _run(
    topic: str, race: Race, contestant: Contestant, options: argparse.Namespace
) -> Result | str:
    """The result, or the end of the error."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "result.json"
        command = [sys.executable, "-m", "benchmarks", race.name, "--scale", str(options.scale)]
        command += ["--child", topic, contestant.name, str(report)]
        command += ["--save", str(options.save)] if options.save else []
        environment = {name: value for name, value in os.environ.items() if name not in _UNSET}
        child = subprocess.run(command, env=environment, capture_output=True, text=True)
        if not report.exists():
            return f"exit status {child.returncode}\n{child.stderr[-1500:]}"
        return Result(**json.loads(report.read_text()))


def _show(topic: str, race: Race, options: argparse.Namespace) -> bool:
    """Run and print one race. Returns whether everyone finished and every goal was met."""
    print(f"\n{race.name}: {race.title}", flush=True)
    results, passed = {}, True
    for contestant in race.contestants:
        if contestant.peer and options.no_peers:
            continue
        result = _run(topic, race, contestant, options)
        if isinstance(result, str):
            print(f"  {contestant.name} failed: {result}", flush=True)
            passed = False
            continue
        results[contestant.name] = result
        ratio = f"{result.seconds / next(iter(results.values())).seconds:7.1f}×"
        quality = "  ".join(f"{name} {value:.4g}" for name, value in result.quality.items())
        figures = f"{result.seconds:8.2f} s {result.gigabytes:6.2f} GB {ratio}"
        print(f"  {contestant.name:28}{figures}  {quality}", flush=True)
    if options.save:
        saved = {name: asdict(result) for name, result in results.items()}
        (options.save / f"{race.name}.json").write_text(json.dumps(saved, indent=1))
    for goal in race.goals(results) if len(results) == len(race.contestants) else []:
        bounds = (("≥", goal.at_least), ("≤", goal.at_most))
        wanted = ", ".join(f"{sign} {bound:.4g}" for sign, bound in bounds if bound is not None)
        print(f"  {'met   ' if goal.met else 'MISSED'} {goal.name}: {goal.value:.4g} ({wanted})")
        passed &= goal.met
    return passed


def main() -> int:
    options = _options()
    if options.child:
        _as_child(options)
        return 0
    known = _all_races()
    if unknown := set(options.names) - set(known) - {topic for topic, _ in known.values()}:
        sys.exit(f"No race or topic is called {', '.join(sorted(unknown))}. See --list.")
    chosen = [
        (topic, race)
        for topic, race in known.values()
        if not options.names or {topic, race.name} & set(options.names)
    ]
    if options.list:
        print("\n".join(f"{topic:12} {race.name:22} {race.title}" for topic, race in chosen))
        return 0
    if options.save:
        options.save.mkdir(parents=True, exist_ok=True)
    outcomes = [_show(topic, race, options) for topic, race in chosen]
    return 0 if all(outcomes) else 1


sys.exit(main())
