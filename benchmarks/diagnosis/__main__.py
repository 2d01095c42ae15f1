"""Put faults into public dbt projects, and score the origins that dw-gate names. See README.md."""

import argparse
import fcntl
import re
import sys
import time
import traceback
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from . import checking, report, scoring
from .builds import Builds
from .definitions import BenchmarkError, Fault, Scenario, read_faults, read_projects


@dataclass
class Results:
    scores: list[scoring.Score] = field(default_factory=list)
    false_holds: dict[str, list[str]] = field(default_factory=dict)
    broken: list[str] = field(default_factory=list)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.diagnosis", description=__doc__)
    add = parser.add_argument
    add("--clones", type=Path, required=True, help="the folder that has a clone of each repository")
    add("--work", type=Path, required=True, help="where dbt's builds are kept between runs")
    add("--only", default="", metavar="PATTERN", help="a regular expression, sought in ID:PROJECT-REGIME")
    add("--half", help="only the faults of faults/HALF.toml")
    add("--reuse-history", action="store_true", help="keep the store of good days from the last run")
    add("--build-only", action="store_true", help="fill the cache with dbt's builds, and run no check")
    add("--json", type=Path, help="the file for the details; the default is results.json in the work folder")
    return parser.parse_args()


def select_faults(options: argparse.Namespace) -> list[tuple[Scenario, list[Fault]]]:
    projects = read_projects()
    groups = defaultdict(list)
    for fault in read_faults(projects):
        matches = re.search(options.only, f"{fault.id}:{fault.project}-{fault.regime}")
        if matches and options.half in (None, fault.half):
            groups[fault.project, fault.regime].append(fault)
    if not groups:
        raise BenchmarkError("No fault matches --only and --half.")
    return [(Scenario(projects[name], regime), faults) for (name, regime), faults in groups.items()]


def find_false_holds(builds: Builds, reuse_history: bool) -> list[str]:
    """Learn the good days, and check the day of the faults with no fault. Gives what failed."""
    control = builds.control()
    false_holds = checking.learn_history(builds, reuse_history)
    _, failures = checking.check_fault_day(builds, control)
    for failure in failures:
        false_holds.append(f"control: {failure}")
    return false_holds


def score_fault(builds: Builds, fault: Fault) -> scoring.Score:
    faulty = builds.faulty(fault)
    expected = scoring.expected_origins(fault, faulty, builds.control())
    started = time.monotonic()
    incidents, failures = checking.check_fault_day(builds, faulty)
    seconds = time.monotonic() - started
    named = scoring.named_origins(incidents, faulty)
    return scoring.Score(
        fault=fault,
        verdict=scoring.verdict(incidents, named, expected),
        expected=expected,
        named=named,
        failed_checks=scoring.failed_checks(incidents),
        failures=failures,
        queries=scoring.queries_used(incidents),
        seconds=round(seconds, 1),
        incidents=incidents,
    )


def run_scenario(builds: Builds, faults: list[Fault], options: argparse.Namespace, results: Results) -> None:
    print(f"# {builds.scenario.name}, in {builds.live}", flush=True)
    if options.build_only:
        builds.control()
    else:
        false_holds = find_false_holds(builds, options.reuse_history)
        results.false_holds[builds.scenario.name] = false_holds
        for false_hold in false_holds:
            print(f"#   false hold on {false_hold}")
    for fault in faults:
        try:
            if options.build_only:
                builds.faulty(fault)
                continue
            score = score_fault(builds, fault)
        except Exception:
            # One mistaken fault, or one crash of dw-gate, should not cost the rest of a long run.
            print(f"BROKEN    {fault.id}\n{traceback.format_exc(limit=-3)}", flush=True)
            results.broken.append(fault.id)
            continue
        report.print_score(score)
        results.scores.append(score)


def main() -> None:
    options = parse_options()
    started = time.monotonic()
    work = options.work.resolve()
    results = Results()
    for scenario, faults in select_faults(options):
        builds = Builds(scenario, options.clones.resolve(), work)
        builds.cache.mkdir(parents=True, exist_ok=True)
        # A scenario has one live folder, so a second run waits for its turn.
        with builds.live.with_name("lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            run_scenario(builds, faults, options, results)

    if not options.build_only:
        details = options.json or work / "results.json"
        report.print_totals(results.scores)
        report.write_json(details, results.scores, results.false_holds)
        print(f"\n{time.monotonic() - started:.0f} seconds. The details are in {details}.")
    if results.broken:
        sys.exit(f"These could not be run, and are in no total: {', '.join(results.broken)}")


if __name__ == "__main__":
    try:
        main()
    except BenchmarkError as error:
        sys.exit(str(error))
