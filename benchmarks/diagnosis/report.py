"""Print the scores, and write them as JSON."""

import json
from collections import Counter, defaultdict
from pathlib import Path

from .scoring import VERDICTS, Score


def print_score(score: Score) -> None:
    origins = ",".join(_short(origin) for origin in score.named)
    parts = [
        f"{score.verdict:<9} {score.fault.id:<38} {score.fault.place:<6}",
        f"incidents={len(score.incidents)} queries={score.queries:<3} {score.seconds:4.1f}s",
        f"checks={','.join(score.failed_checks) or '-'}",
        f"origins={origins or '-'}",
    ]
    if score.verdict in ("wrong", "not found"):
        parts.append("expected=" + "|".join(_short(origin) for origin in score.expected))
    print(" ".join(parts), flush=True)


def print_totals(scores: list[Score]) -> None:
    print(f"\n{'':<26}" + "".join(f"{heading:>11}" for heading in ("faults", *VERDICTS)))
    for group, counts in _totals(scores).items():
        numbers = [counts.total()] + [counts[verdict] for verdict in VERDICTS]
        print(f"{group:<26}" + "".join(f"{number:>11}" for number in numbers))


def write_json(path: Path, scores: list[Score], false_holds: dict[str, list[str]]) -> None:
    faults = []
    for score in scores:
        entry = score.fault.model_dump(exclude={"steps", "innocent"})
        entry["has_innocent_change"] = bool(score.fault.innocent)
        entry.update(vars(score))
        del entry["fault"]
        faults.append(entry)
    document = {"totals": _totals(scores), "false_holds": false_holds, "faults": faults}
    path.write_text(json.dumps(document, indent=1) + "\n")


def _totals(scores: list[Score]) -> dict[str, Counter[str]]:
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for key in ("half", "project", "regime", "place"):
        for score in scores:
            totals[f"{key} {getattr(score.fault, key)}"][score.verdict] += 1
    totals["all"].update(score.verdict for score in scores)
    return dict(totals)


def _short(unique_id: str) -> str:
    return unique_id.rpartition(".")[2]
