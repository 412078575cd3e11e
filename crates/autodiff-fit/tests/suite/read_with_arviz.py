"""Prints as JSON what ArviZ makes of the Stan CSV files that its arguments name."""

import json
import sys

import arviz
import numpy


def main() -> None:
    data = arviz.from_cmdstan(sys.argv[1:])
    columns = {
        "mean": data.posterior.mean(("chain", "draw")),
        "r_hat": arviz.rhat(data),
        "ess": arviz.ess(data, method="bulk"),
        "tail_ess": arviz.ess(data, method="tail"),
        "mcse": arviz.mcse(data, method="mean"),
    }
    scalars = {
        name + (str(list(index)) if index else ""): {key: float(of[name].values[index]) for key, of in columns.items()}
        for name, variable in data.posterior.items()
        for index in numpy.ndindex(variable.shape[2:])
    }
    report = {
        "scalars": scalars,
        "bfmi": arviz.bfmi(data).tolist(),
        "divergences": int(data.sample_stats.diverging.sum()),
        "elpd_loo": float(arviz.loo(data).elpd_loo),
    }
    print(json.dumps(report))


if __name__ == "__main__":
    main()
