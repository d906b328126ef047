"""How often the measurements of ``explore`` find something in a table of independent columns."""

import numpy as np
import pandas as pd

import beltrami as bt
from beltrami.report.section import Subject
from beltrami.report.sections import odd_rows, shape
from beltrami.report.user_columns import Columns
from benchmarks.suites.runner import Suite

_TABLES = 200
_KINDS = {
    "measurement": lambda rng, n: rng.normal(rng.uniform(20, 200), rng.uniform(1, 20), n).round(2),
    "share": lambda rng, n: rng.uniform(0, 100, n).round(1),
    "money": lambda rng, n: rng.lognormal(rng.uniform(3, 10), rng.uniform(0.3, 1.5), n).round(2),
    "rating": lambda rng, n: 1 + rng.choice(5, n, p=rng.dirichlet([3] * 5)),
    "flag": lambda rng, n: rng.binomial(1, rng.uniform(0.02, 0.5), n),
    "count": lambda rng, n: rng.poisson(rng.choice([0.5, 2, 8, 30]), n),
}


def independent_table(seed, most_rows=20_000):
    """A measurement and 1 to 9 columns of any kind. One column in five has up to 25% gaps."""
    rng = np.random.default_rng(seed)
    n = round(np.exp(rng.uniform(np.log(100), np.log(most_rows))))
    table = {}
    for j, kind in enumerate(["measurement", *rng.choice(list(_KINDS), rng.integers(1, 10))]):
        gaps = rng.random(n) < rng.uniform(0, 0.25) * (rng.random() < 0.2)
        table[f"{kind}_{j}"] = np.where(gaps, np.nan, _KINDS[kind](rng, n))
    return pd.DataFrame(table)


def findings(table):
    """Whether each kind of finding is made. Those that name their one column are true."""
    prepared = bt.read_features(table)
    subject = Subject(Columns(prepared, None, "euclidean"), bt.find_neighbors(prepared.X), 0, None)
    topology = shape.measure(subject)
    tree = bt.ClusterTree().fit(subject.neighbors, provenance=subject.provenance)
    found = {
        "clusters": tree.verdict_ not in ("none", "column"),
        "pieces": topology.betti[0] > 1 and not shape.splitting_alone(subject, topology.piece),
        "loops": any(topology.betti[1:]),
        "odd rows": len(odd_rows.measure(subject).odd) > 0,
    }
    return found | {"any": any(found.values())}


SUITE = Suite(
    lambda: ((f"table {seed}", independent_table(seed), None) for seed in range(_TABLES)),
    lambda table, _, method: {kind: float(made) for kind, made in method(table).items()},
    {"explore": findings},
    goals={"any": (0, 1 / 50)},
)
