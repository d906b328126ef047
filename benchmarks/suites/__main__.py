"""python -m benchmarks.suites SUITE [METHOD ...]: exits with 1 if a goal is missed."""

import argparse
import pkgutil
from importlib import import_module

import benchmarks.suites
from benchmarks.suites.runner import scores


def main():
    modules = {module.name for module in pkgutil.iter_modules(benchmarks.suites.__path__)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=sorted(modules - {"__main__", "runner"}))
    parser.add_argument("methods", nargs="*", help="ours and all the peers by default")
    arguments = parser.parse_args()
    suite = import_module(f"benchmarks.suites.{arguments.suite}").SUITE
    if set(arguments.methods) - set(suite.methods):
        parser.error(f"the methods are {', '.join(suite.methods)}")
    table = scores(suite, arguments.methods or list(suite.methods))
    means, ours = table.mean(), next(iter(suite.methods))
    print(table.round(3).to_string())
    print(f"\nMeans of {len(table)} sets\n{means.round(3).to_string()}")
    missed = False
    for measure, (low, high) in suite.goals.items():
        if ours in means and not low <= means[ours, measure] <= high:
            print(f"MISSED: {measure} should be from {low:g} to {high:g}")
            missed = True
    return int(missed)


if __name__ == "__main__":
    raise SystemExit(main())
