"""Check `uncurse sweep` against a real Ray Tune run, and write the frame that the tests read.

Run it in an environment that has `ray[tune]` and uncurse:

    python benchmarks/sweep_ray.py [tests/jobs/sweep/ray_tune_frame.csv]
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np

import uncurse

EPOCHS = 4
SILENT, CRASHING, LUCKY_START = 3, 5, 8


def train(config):
    from ray import tune

    number = config["number"]
    if number == SILENT:
        raise RuntimeError("fails before its first report")
    rng = np.random.default_rng(number)
    for epoch in range(EPOCHS):
        accuracy = 0.8 - 0.05 * abs(np.log10(config["lr"]) + 2) + rng.normal(0, 0.005)
        accuracy = 0.99 if number in (CRASHING, LUCKY_START) else accuracy
        tune.report({"accuracy": round(accuracy, 4), "loss": round(1 - accuracy, 4)})
        if number == CRASHING and epoch == 1:
            raise RuntimeError("fails after a good report")


def search(folder):
    # Ray stays on this machine: no usage report, no cluster address, and a cluster file so that
    # it does not ask cloud metadata services where it runs.
    Path(folder, "ray_bootstrap_config.yaml").write_text("{}")
    os.environ.update(
        HOME=folder, RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0"
    )
    import ray
    from ray import tune

    ray.init(num_cpus=1, include_dashboard=False, log_to_driver=False, _temp_dir=folder)
    rates = np.geomspace(1e-4, 1, 12).round(5).tolist()
    space = {
        "number": tune.grid_search(list(range(12))),
        "lr": tune.sample_from(lambda config: rates[config["number"]]),
    }

    def stop(_, result):
        last = 1 if result["config"]["number"] == LUCKY_START else EPOCHS
        return result["training_iteration"] >= last

    run = tune.RunConfig(storage_path=folder, verbose=0, stop=stop)
    reuse = tune.TuneConfig(reuse_actors=True)
    results = tune.Tuner(train, param_space=space, run_config=run, tune_config=reuse).fit()
    print("Ray", ray.__version__)
    return results


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        results = search(folder)
        frame = results.get_dataframe()
        whole = frame[frame["training_iteration"] == EPOCHS].set_index("trial_id")
        direct = uncurse.sweep(results, score="accuracy", n=1000)
        assert direct.states == {"finished": 9, "failed": 2, "pruned": 1}, direct.states
        framed = uncurse.sweep(frame, score="loss", minimize=True, unlisted=1)
        assert direct.winner == framed.winner == whole["accuracy"].idxmax()
        assert direct.tries == framed.tries == 12
        print(direct)
        if len(sys.argv) > 1:
            frame.assign(hostname="host", pid=1).to_csv(sys.argv[1], index=False)
        sys.modules["ray"].shutdown()
