"""From evaluation logs to the answer: the time and memory of `uncurse sweep FOLDER`.

    python benchmarks/sweep_harness_speed.py [lm-eval] [inspect] [--models 50] [--questions 15000]

The logs have the fields that lm-evaluation-harness and Inspect write for four-choice questions of
about 400 characters. They take 2.6 GB of temporary space at the default size.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import numpy as np

TASKS = 10
STAMP = "2026-03-01T10-00-00.000001"


def question(number):
    return f"Question {number}. " + 'Which of the following is "most" likely to be true?\n' * 7


def write_lm_eval(folder, hits):
    def start(at):
        choices = [f"The answer that is numbered {each}" for each in range(4)]
        prompt = question(at) + "\n".join(choices)
        likelihoods = [["-1.2345678901234567", "False"]] * 4
        row = {
            "doc_id": at,
            "doc": {"question": question(at), "choices": choices, "answer": 1},
            "target": "1",
            "arguments": {f"gen_args_{k}": {"arg_0": prompt, "arg_1": " A"} for k in range(4)},
            "resps": [[each] for each in likelihoods],
            "filtered_resps": likelihoods,
            "filter": "none",
            "metrics": ["acc"],
            **dict.fromkeys(("doc_hash", "prompt_hash", "target_hash"), f"{at:064x}"),
        }
        return json.dumps(row)[:-1]

    starts = [start(at) for at in range(hits.shape[1] // TASKS)]
    for model, own in enumerate(hits):
        (home := folder / f"org__model{model}").mkdir()
        for task, part in enumerate(own.reshape(TASKS, -1).tolist()):
            rows = (f'{s}, "acc": {hit:.1f}}}\n' for s, hit in zip(starts, part, strict=True))
            (home / f"samples_task{task}_{STAMP}.jsonl").write_text("".join(rows))


def write_inspect(folder, hits):
    """Without the transcripts, which are members of their own that are never opened."""
    usage = {"model": {"input_tokens": 120, "output_tokens": 2, "total_tokens": 122}}
    rest = {"epoch": 1, "target": "B", "metadata": {}, "model_usage": usage, "total_time": 0.15}
    starts = [
        json.dumps({"id": at, "input": question(at), **rest, "completed": True})[:-1]
        for at in range(hits.shape[1])
    ]
    for model, own in enumerate(hits.tolist()):
        ends = [f', "scores": {{"choice": {{"value": "{g}", "answer": "B"}}}}}}' for g in "IC"]
        rows = ",".join(start + ends[hit] for start, hit in zip(starts, own, strict=True))
        header = {"status": "success", "eval": {"task": "quiz", "model": f"org/model{model}"}}
        with zipfile.ZipFile(folder / f"{model}.eval", "w", zipfile.ZIP_DEFLATED, True, 1) as file:
            file.writestr("header.json", json.dumps(header))
            file.writestr("summaries.json", f"[{rows}]")


if __name__ == "__main__":
    writers = {"lm-eval": write_lm_eval, "inspect": write_inspect}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tools", nargs="*", default=list(writers))
    parser.add_argument("--models", type=int, default=50)
    parser.add_argument("--questions", type=int, default=15_000)
    given, rng = parser.parse_args(), np.random.default_rng(0)
    latent = rng.normal(size=given.questions) + rng.normal(size=(given.models, given.questions))
    hits = latent < rng.normal(0.7, 0.1, (given.models, 1))
    for tool in given.tools:
        with tempfile.TemporaryDirectory() as name:
            writers[tool](Path(name), hits)
            size = sum(each.stat().st_size for each in Path(name).rglob("*.*"))
            command = [sys.executable, "-m", "uncurse", "sweep", name, "--baseline", "org/model0"]
            began = time.perf_counter()
            child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(child.pid, 0)
            assert status == 0
            print(
                f"{tool}: {size / 1e9:.2f} GB of logs, {time.perf_counter() - began:.1f} s "
                f"({usage.ru_utime + usage.ru_stime:.1f} s of CPU), {usage.ru_maxrss / 1e3:.0f} MB"
            )
