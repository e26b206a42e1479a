"""Compares an optimizer's runs with the stored runs of its peers.

python -m benchmarks.field.report RUNS.csv
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from ..peers import RESULTS
from .scales import SCALES
from .suite import GROUPS

FLOOR = 0.2
"""Added to each mean regret, in percent, since nobody could use a smaller difference."""


def read(files):
    """The runs, with `half` and `end` as regrets in percent of a random point's."""
    runs = pd.concat(map(pd.read_csv, files)).drop_duplicates(["optimizer", "problem", "seed"])
    runs = runs.merge(pd.read_csv(SCALES), on="problem")
    for moment in ("half", "end"):
        runs[moment] = 100 * (runs[moment] - runs.best).clip(lower=0) / (runs.typical - runs.best)
    return runs.assign(group=runs.problem.str.partition("/")[0])


def regrets(runs, moment):
    return runs.groupby("problem")[moment].mean() + FLOOR


def geometric_mean(values):
    return np.exp(np.log(values).mean())


def interval(ratios):
    """Of their geometric mean, by Student's t over the problems."""
    logs = np.log(ratios)
    reach = stats.t.ppf(0.975, len(logs) - 1) * logs.sem()
    return f"{np.exp(logs.mean() - reach):.2f} to {np.exp(logs.mean() + reach):.2f}"


def compare(ours, theirs, moment):
    """A row of the table, over the problems that both have run."""
    ours = ours[ours.problem.isin(theirs.problem)]
    theirs = theirs[theirs.problem.isin(ours.problem)]
    our_regrets, their_regrets = regrets(ours, moment), regrets(theirs, moment)
    ratios = our_regrets / their_regrets
    return {
        "problems": len(ratios),
        "seeds": f"{len(ours) / len(ratios):.3g}:{len(theirs) / len(ratios):.3g}",
        "ours": geometric_mean(our_regrets),
        "theirs": geometric_mean(their_regrets),
        "ratio": geometric_mean(ratios),
        "95%": interval(ratios) if len(ratios) > 2 else "",
        "median": ratios.median(),
        "won:lost": f"{(ratios < 1).sum()}:{(ratios > 1).sum()}",
        "CPU s": f"{ours.cpu_seconds.mean():.2f}:{theirs.cpu_seconds.mean():.2f}",
    }


def table(runs, name, moment, by):
    parts = [("all main groups", runs[runs.group.isin(GROUPS)]), *runs.groupby(by)]
    rows = {
        (peer, label): compare(ours, theirs, moment)
        for label, part in parts
        for peer, theirs in part[part.optimizer != name].groupby("optimizer")
        if (ours := part[part.optimizer == name]).problem.isin(theirs.problem).any()
    }
    return pd.DataFrame.from_dict(rows, orient="index").sort_index()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("runs", type=Path, help="a file of run.py; its first optimizer is ours")
    parser.add_argument("--by", choices=["group", "problem"], default="group")
    arguments = parser.parse_args()
    runs = read([arguments.runs, RESULTS / "field_runs.csv"])
    name = pd.read_csv(arguments.runs).optimizer[0]
    for moment, words in {"end": "the end", "half": "half the budget"}.items():
        print(f"\nRegret at {words}. A ratio below 1 means that {name} is ahead.")
        print(table(runs, name, moment, arguments.by).to_string(float_format="{:.2f}".format))


if __name__ == "__main__":
    main()
