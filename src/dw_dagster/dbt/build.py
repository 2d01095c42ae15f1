"""One step's dbt work: without held models, with checks between models, and with its tests on the record."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import dagster as dg
from dagster_dbt import DagsterDbtCliRuntimeError, DbtCliInvocation, DbtCliResource

import dw_core
from dw_core import extension
from dw_dagster.dbt import specs
from dw_dagster.dbt.phases import Manifest
from dw_dagster.gates import Held
from dw_dagster.guard import Guard

_BAD = ("error", "fail", "skipped", "runtime error")
_BUILDING = {"build", "run", "seed"}


class Build:
    """Runs one step's dbt nodes in phases, so that a model is checked before its readers are built.

    Nodes go by their unique ids. `keys` has the selected ones, and `built`, `tested` and `broken` say
    what has become of them so far.
    """

    def __init__(
        self,
        guard: Guard,
        dbt: DbtCliResource,
        args: Sequence[str],
        stream: Callable[[DbtCliInvocation], Iterable[Any]] | None,
    ) -> None:
        self.guard = guard
        self.context = guard.context
        self.dbt = dbt
        definition = self.context.assets_def
        metadata = specs.dbt_metadata(definition.metadata_by_key.values())
        if metadata is None or isinstance(args, str):
            raise dw_core.DwError(
                'dw.dbt(context, dbt, ["build"]) belongs in a @dbt_assets, and takes a list.'
            )
        self.args = list(args)
        self.op_tags = self.context.op_execution_context.op.tags
        self.stream = stream or DbtCliInvocation.stream
        self.translation = {
            "manifest": metadata[specs.MANIFEST].manifest,
            "dagster_dbt_translator": metadata[specs.TRANSLATOR],
        }
        self.manifest = Manifest(metadata[specs.MANIFEST].manifest)
        self.keys: dict[str, dg.AssetKey] = {}
        for key in self.context.selected_asset_keys:
            self.keys[definition.metadata_by_key[key][specs.UNIQUE_ID]] = key
        self.selected_tests = {spec.metadata.get(specs.UNIQUE_ID) for spec in definition.check_specs}
        self.built: set[str] = set()
        self.tested: set[str] = set()
        self.broken: set[str] = set()
        self.reported: set[object] = set()
        self.errors: list[Exception] = []

    def events(self, check_between: bool) -> Iterator[Any]:
        """Build phase after phase, leaving out what is held by then, and yield dagster-dbt's events."""
        guard, remaining = self.guard, set(self.keys)
        checked = {uid for uid, key in self.keys.items() if guard.plans_check(key)}
        # A hold lets its own rebuild through, so there a check between models could stop nothing.
        barriers = checked if check_between and not guard.rebuild else set()
        held: Held = {}
        guard.check_inputs()
        if not remaining:  # Only tests were selected.
            yield from self._run(self.dbt.cli(self.args, context=self.context))
        while remaining:
            newly_held = guard.held(self._keys_of(remaining))
            guard.leave_out(newly_held)
            held |= newly_held
            remaining -= {uid for uid in remaining if self.keys[uid] in held}
            remaining -= self.manifest.below(self.broken)  # As dbt itself would.
            if remaining:
                phase = self.manifest.next_phase(remaining, barriers)
                yield from self._run(self._invoke(phase))
                remaining -= phase
                yield from self._test(self._tests_across(phase))
                stopped = guard.check_now(self._keys_of(checked & phase & self.built))
                guard.require_holds(stopped)
        yield from self._test(self._tests_to_repeat())
        if self.errors:
            # The step fails, so nothing after it will run or find out that it is held.
            planned = guard.assets.downstream(self.keys.values()) & guard.log.planned_assets
            guard.leave_out(guard.held_in_any_partition(planned - guard.log.materialized()))
            raise self.errors[0]
        guard.fail_unless_another_step_will(held)

    def _keys_of(self, nodes: set[str]) -> list[dg.AssetKey]:
        return [self.keys[uid] for uid in nodes]

    def _invoke(self, phase: set[str]) -> DbtCliInvocation:
        """Start one phase. It takes `--exclude`, since dagster-dbt adds a `--select` to its own."""
        args, rebuild = list(self.args), self.guard.rebuild
        # A plan refreshes all of its incremental models or none.
        if rebuild and rebuild.full_refresh and not _BUILDING.isdisjoint(args):
            args.append("--full-refresh")
        elif rebuild and rebuild.microbatch:
            args += event_time_args(rebuild.windows, args)
        others = (self.keys.keys() - phase) | self.manifest.strays(self.keys)
        if not others:
            return self.dbt.cli(args, context=self.context)
        args += ["--exclude", self.manifest.selectors(self._excluded(others))]
        if "dagster_dbt/selector" in self.op_tags:  # It makes dbt ignore --exclude.
            return self._select(args, phase)
        return self.dbt.cli(args, context=self.context)

    def _excluded(self, others: set[str]) -> set[str]:
        """Return all that a phase must exclude, given the models that are not in it.

        dbt drops the tests of an excluded model by itself, unless Dagster has named each test.
        """
        unbuilt = self.manifest.below(others - self.built)
        models = others | {uid for uid in unbuilt if self.manifest.materialization(uid) == "ephemeral"}
        their_tests = {test for test, parents in self.manifest.tests.items() if parents & models}
        excluded = models | (self.tested - their_tests)
        if self._tests_deselected():
            excluded |= their_tests & self.selected_tests
        return excluded

    def _tests_deselected(self) -> bool:
        """Tell whether the run leaves out a test of a selected model. Dagster then names each test."""
        every = self.context.assets_def.node_check_specs_by_output_name.values()
        wanted = {spec.key for spec in every if spec.asset_key in self.context.selected_asset_keys}
        return not wanted <= self.context.selected_asset_check_keys

    def _tests_across(self, phase: set[str]) -> set[str]:
        """Return the tests that compare this phase's models with an earlier one's. Both excluded them."""
        if "build" not in self.args:
            return set()
        earlier = self.built - phase
        unbuilt = self.keys.keys() - self.built
        tests = set()
        for test, parents in self.manifest.tests.items():
            if parents & phase and parents & earlier and not parents & unbuilt:
                tests.add(test)
        if self._tests_deselected():
            tests &= self.selected_tests
        return tests

    def _tests_to_repeat(self) -> set[str]:
        """In a rebuild, return the tests that failed. Its models need not include what they are on."""
        if not self.guard.rebuild or self.errors:
            return set()
        incident = dw_core.get_incident(self.guard.project, self.guard.rebuild.incident)
        failed: set[str | None] = set()
        for failure in incident.failures:
            failed.update(result.name for result in failure.results if result.check == "dbt_test")
        return {test for test in self.manifest.tests if self.manifest.nodes[test]["name"] in failed}

    def _test(self, tests: set[str]) -> Iterator[Any]:
        """Run those of the tests that have not run yet."""
        due = tests - self.tested
        if not due:
            return
        args = [_with_tests(arg) for arg in self.args]
        args += ["--resource-type", "test"]
        if excluded := self.op_tags.get("dagster_dbt/exclude"):
            args += ["--exclude", excluded]
        yield from self._run(self._select(args, due))

    def _select(self, args: list[str], nodes: Collection[str]) -> DbtCliInvocation:
        """Start dbt on exactly these nodes.

        With no context dagster-dbt adds no selection. It needs one again to turn results into events.
        """
        invocation = self.dbt.cli([*args, "--select", self.manifest.selectors(nodes)], **self.translation)
        return replace(invocation, context=self.context)

    def _run(self, invocation: DbtCliInvocation) -> Iterator[Any]:
        """Yield an invocation's events, then record its results. A failure is kept for the step's end."""
        try:
            for event in self.stream(invocation):
                if isinstance(event, dg.AssetCheckResult):
                    # Dagster refuses a second result, and a test can be selected by more than one phase.
                    check = (event.asset_key, event.check_name)
                    if check in self.reported:
                        continue
                    self.reported.add(check)
                yield event
        except DagsterDbtCliRuntimeError as error:
            self.errors.append(error)
        path = invocation.target_path / "run_results.json"
        if not path.exists():  # dbt could not even parse the project.
            if self.errors:
                raise self.errors[-1]
            self.context.log.warning("dbt wrote no run_results.json, so dw-gate cannot see its tests.")
            return
        for result in invocation.get_artifact("run_results.json")["results"]:
            self._record_result(result["unique_id"], result["status"])
        for report in dw_core.import_dbt_results(self.guard.project, path):
            self.guard.note(report)

    def _record_result(self, uid: str, status: str) -> None:
        """Sort a node into `built`, `tested` or `broken`. A failed test breaks what it is on."""
        if uid not in self.manifest.tests:
            if status in _BAD:
                self.broken.add(uid)
            else:
                self.built.add(uid)
        elif status != "skipped":
            self.tested.add(uid)
            if status in _BAD:
                self.broken |= self.manifest.tested_by(uid)


def _with_tests(argument: str) -> str:
    """Turn `dbt run`, which runs no tests, into `dbt build`."""
    return "build" if argument == "run" else argument


def event_time_args(windows: Sequence[dw_core.Window], args: Sequence[str]) -> list[str]:
    """Return what makes dbt build the batches of these windows again, unless the asset names its own."""
    builds_models = not {"build", "run"}.isdisjoint(args)
    if not builds_models or any(arg.startswith("--event-time-") for arg in args):
        return []
    return extension.event_time_args(windows)
