"""Look at a sealed holdout: decide whether that is allowed, record it, and only then tell."""

import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from uncurse.common.scoring import RATES
from uncurse.errors import InputError, suggestion
from uncurse.findings import Caveat, Findings
from uncurse.jobs.holdout.options import Score
from uncurse.jobs.holdout.submission import Scored, scored
from uncurse.jobs.holdout.summary import findings
from uncurse.record import sealed
from uncurse.record.chain import Chain, Entry, writing
from uncurse.record.disk import as_path
from uncurse.record.witness import check_witness, write_witness
from uncurse.stats import holdout
from uncurse.stats.paired import Difference, paired_difference

_RESTORE = "Earlier looks still count: restore the holdout's folder as it was after the last one."


@dataclass(frozen=True)
class _Opened:
    folder: Path
    seal: Entry
    key: bytes
    secret: dict[str, Any]

    def leader_file(self, entry: int) -> Path:
        """Each row's score gives its label away, so the Ladder's leader is sealed too."""
        return self.folder / f"leader-{entry}.sealed"

    def look_file(self, entry: int) -> Path:
        """So are those of an ordinary look, which a later one is paired with."""
        return self.folder / f"look-{entry}.sealed"


def run(source: Any, options: Score) -> Findings:
    folder = as_path(source, "a holdout's folder")
    if not (folder / sealed.LOOKS).is_file():
        raise InputError(f"{folder} is not a sealed holdout: it has no {sealed.LOOKS}.")
    key_file = options.key or sealed.default_key(folder)
    witness = sealed.witness_of(key_file)
    # Held throughout, so that two looks at once cannot both be the first.
    with writing(folder / sealed.LOOKS) as writer:
        chain = writer.read()
        seal = sealed.seal_of(chain)
        key = sealed.read_key(key_file, seal)
        check_witness(witness, chain, _RESTORE)
        _check_allowed(chain, seal, options)
        opened = _Opened(folder, seal, key, sealed.read_sealed(folder / sealed.LABELS, key, seal))
        earlier = _baseline(chain, seal, options)
        upcoming = len(chain.entries)
        body, caveats = _look(opened, chain, options, earlier)
        try:
            entry = writer.append("look", body)
        except BaseException:
            # A look that is not on record leaves nothing behind.
            for file_of in (opened.look_file, opened.leader_file):
                file_of(upcoming).unlink(missing_ok=True)
            raise
        writer.sync()
        try:
            write_witness(witness, entry)
        except OSError as error:
            message = f"This look could not also be noted beside the key: {error.strerror}."
            caveats.append(Caveat("no_witness", message))
        if entry["ladder"] and entry["values"]:
            for former in set(folder.glob("leader-*.sealed")) - {opened.leader_file(entry["n"])}:
                former.unlink()
    return findings(seal, [*chain.of_kind("look"), entry], options, caveats)


def _check_allowed(chain: Chain, seal: Entry, options: Score) -> None:
    looks = chain.of_kind("look")
    if seal["positive"] and options.positive not in (None, seal["positive"]):
        raise InputError(f"The seal fixed `positive` as {seal['positive']!r}. Leave it out.")
    if seal["ladder"] or options.ladder:
        if options.metric not in (None, seal["metric"]):
            raise InputError(f"The Ladder ranks by the sealed metric, {seal['metric']}.")
        first = next((look for look in looks if look["ladder"]), None)
        if first and seal["metric"] == "f1" and first["positive"] != options.positive:
            raise InputError("On the Ladder, `positive` must stay as in the first submission.")
    elif looks and not options.again:
        raise InputError(
            f"This holdout has been scored already, first on {looks[0]['time'][:10]} "
            f"(looks: {len(looks):,}; `uncurse ledger` shows them). A further look needs `again` "
            "(--again): it is recorded, and widens every interval."
        )


def _baseline(chain: Chain, seal: Entry, options: Score) -> Entry | None:
    """The earlier look to compare with. A mistake in naming it costs no look."""
    if seal["ladder"] or options.ladder:
        if options.baseline or options.margin:
            raise InputError("The Ladder shows no difference: leave `baseline` and `margin` out.")
        return None
    scoring = options.metric or seal["metric"], seal["positive"] or options.positive
    alike = {
        str(number): look
        for number, look in enumerate(chain.of_kind("look"), 1)
        if (look["params"]["metric"], seal["positive"] or look["positive"]) == scoring
        and not look["ladder"]
    }
    if options.baseline is None:
        return next(reversed(alike.values()), None)
    named = {look["name"]: look for look in alike.values() if look["name"]} | alike
    if options.baseline not in named:
        hint = suggestion(options.baseline, named) if named else "There is none yet."
        raise InputError(f"'{options.baseline}' is no earlier look at {scoring[0]}. {hint}")
    return named[options.baseline]


def _look(
    opened: _Opened, chain: Chain, options: Score, earlier: Entry | None
) -> tuple[dict[str, Any], list[Caveat]]:
    seal, ladder = opened.seal, opened.seal["ladder"] or options.ladder
    metric = options.metric or seal["metric"]
    found = scored(opened.secret, seal, options, metric)
    source = options.predictions
    name = Path(source).name if isinstance(source, str | os.PathLike) else None
    body: dict[str, Any] = {
        "name": options.name or name,
        "params": {"metric": metric, "predictions": found.fingerprint[:12]},
        "positive": options.positive,
        "ladder": ladder,
        "minimize": {"score": metric not in RATES},
    }
    if ladder and not _takes_lead(opened, chain, found):
        return body | {"status": "no better", "values": {}}, found.caveats
    score = float(np.clip(found.values.mean(), 0, 1 if metric in RATES else np.inf))
    known = asdict(holdout.precision(found.values, opened.secret.get("clusters"), found.rarer))
    if ladder:
        score = holdout.released(score, known["se"], seal["step"])
        score = min(score, 1.0) if metric in RATES else score
        known = {name: float(f"{value:.2g}") for name, value in known.items()}
        leader = opened.leader_file(len(chain.entries))
        sealed.write_sealed(leader, {"values": found.values}, opened.key, seal)
    else:
        own_file = opened.look_file(len(chain.entries))
        sealed.write_sealed(own_file, {"values": found.values}, opened.key, seal)
    if earlier is not None:
        body["against"] = _against(opened, earlier, found, known["se"])
    if metric == "auc" and found.rarer:
        known["rows"] = holdout.auc_rows(len(found.values), found.rarer)
    values = {"score": score, "se": known.pop("se")}
    return body | {"status": "finished", "values": values, **known}, found.caveats + found.telling


def _against(opened: _Opened, earlier: Entry, found: Scored, se: float) -> dict[str, Any]:
    """The advantage over an earlier look, row by row where its rows' scores are still kept."""
    sign = 1 if earlier["params"]["metric"] in RATES else -1
    if is_paired := (path := opened.look_file(earlier["n"])).exists():
        before = sealed.read_sealed(path, opened.key, opened.seal)["values"]
        clusters = opened.secret.get("clusters")
        is_auc = earlier["params"]["metric"] == "auc"
        gain = paired_difference(
            sign * found.values, sign * before, clusters, found.rarer, is_auc=is_auc
        )
    else:
        # Whatever their correlation, the error of a difference is at most the sum of the two.
        known = holdout.Precision(se + earlier["values"]["se"], 0.0, earlier["df"])
        gain = Difference(sign * (float(found.values.mean()) - earlier["values"]["score"]), known)
    return {"entry": earlier["n"], "paired": is_paired, "mean": gain.mean, **asdict(gain.known)}


def _takes_lead(opened: _Opened, chain: Chain, found: Scored) -> bool:
    submissions = [look for look in chain.of_kind("look") if look["ladder"]]
    leader = next((look for look in reversed(submissions) if look["values"]), None)
    if leader is None:
        return True
    sign = 1 if opened.seal["metric"] in RATES else -1
    if step := opened.seal["step"]:
        return bool(sign * (found.values.mean() - leader["values"]["score"]) > step * (1 + 1e-9))
    best = sealed.read_sealed(opened.leader_file(leader["n"]), opened.key, opened.seal)["values"]
    clusters = opened.secret.get("clusters")
    return holdout.climbs(sign * (found.values - best), clusters, len(submissions) + 1)
