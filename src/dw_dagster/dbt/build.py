"""One step's dbt work: without held models, with checks between models, and with its tests on the record."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import dagster as dg
from dagster_dbt import DagsterDbtCliRuntimeError, DbtCliInvocation, DbtCliResource

import dw_core
from dw_dagster.dbt import specs
from dw_dagster.dbt.phases import Manifest
from dw_dagster.guard import Guard, Held

_BAD = ("error", "fail", "skipped", "runtime error")
_BUILDING = {"build", "run", "seed"}


class Build:
    def __init__(
        self,
        guard: Guard,
        dbt: DbtCliResource,
        args: Sequence[str],
        stream: Callable[[DbtCliInvocation], Iterable[Any]] | None,
    ) -> None:
        self.guard, self.context, self.dbt = guard, guard.context, dbt
        definition = self.context.assets_def
        metadata = next((m for m in definition.metadata_by_key.values() if specs.MANIFEST in m), None)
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
        self.keys = {
            definition.metadata_by_key[k][specs.UNIQUE_ID]: k for k in self.context.selected_asset_keys
        }
        self.selected_tests = {spec.metadata.get(specs.UNIQUE_ID) for spec in definition.check_specs}
        self.built: set[str] = set()
        self.tested: set[str] = set()
        self.broken: set[str] = set()
        self.reported: set[object] = set()
        self.errors: list[Exception] = []

    def events(self, check_between: bool) -> Iterator[Any]:
        guard, remaining = self.guard, set(self.keys)
        checked = {uid for uid, key in self.keys.items() if guard.plans_check(key)}
        # A hold lets its own rebuild through, so there a check between models could stop nothing.
        barriers = checked if check_between and not guard.rebuild else set()
        held: Held = {}
        guard.check_inputs()
        if not remaining:  # Only tests were selected.
            yield from self._run(self.dbt.cli(self.args, context=self.context))
        while remaining:
            newly_held = guard.held(self.keys[uid] for uid in remaining)
            guard.leave_out(newly_held)
            held |= newly_held
            remaining -= {uid for uid in remaining if self.keys[uid] in held}
            remaining -= self.manifest.below(self.broken)  # As dbt itself would.
            if remaining:
                phase = self.manifest.next_phase(remaining, barriers)
                yield from self._run(self._invoke(phase))
                remaining -= phase
                yield from self._test(self._tests_across(phase))
                guard.require_holds(guard.check_now(self.keys[uid] for uid in checked & phase & self.built))
        yield from self._test(self._tests_to_repeat())
        if self.errors:
            # The step fails, so nothing after it will run or find out that it is held.
            planned = guard.assets.downstream(self.keys.values()) & guard.log.planned_assets
            guard.leave_out(guard.held(planned - guard.log.materialized()))
            raise self.errors[0]
        guard.fail_unless_another_step_will(held)

    def _invoke(self, phase: set[str]) -> DbtCliInvocation:
        """Narrows with `--exclude`, since dagster-dbt adds a `--select` to its own."""
        args, rebuild = list(self.args), self.guard.rebuild
        # A plan refreshes all of its incremental models or none.
        if rebuild and rebuild.full_refresh and not _BUILDING.isdisjoint(args):
            args.append("--full-refresh")
        others = (self.keys.keys() - phase) | self.manifest.strays(self.keys)
        if not others:
            return self.dbt.cli(args, context=self.context)
        args += ["--exclude", self.manifest.selectors(self._excluded(others))]
        if "dagster_dbt/selector" in self.op_tags:  # It makes dbt ignore --exclude.
            return self._select(args, phase)
        return self.dbt.cli(args, context=self.context)

    def _excluded(self, others: set[str]) -> set[str]:
        """dbt drops the tests of an excluded model by itself, unless Dagster has named each test."""
        unbuilt = self.manifest.below(others - self.built)
        nodes = others | {uid for uid in unbuilt if self.manifest.materialization(uid) == "ephemeral"}
        theirs = {test for test, parents in self.manifest.tests.items() if parents & nodes}
        named = theirs & self.selected_tests if self._tests_deselected() else set()
        return nodes | named | (self.tested - theirs)

    def _tests_deselected(self) -> bool:
        every = self.context.assets_def.node_check_specs_by_output_name.values()
        wanted = {spec.key for spec in every if spec.asset_key in self.context.selected_asset_keys}
        return not wanted <= self.context.selected_asset_check_keys

    def _tests_across(self, phase: set[str]) -> set[str]:
        """Those that compare this phase's models with an earlier one's. Both invocations excluded them."""
        if "build" not in self.args:
            return set()
        unbuilt, deselected = self.keys.keys() - self.built, self._tests_deselected()
        return {
            test
            for test, parents in self.manifest.tests.items()
            if parents & phase and parents & (self.built - phase) and not parents & unbuilt
            if test in self.selected_tests or not deselected
        }

    def _tests_to_repeat(self) -> set[str]:
        """The tests that failed in the incident. A rebuild's models need not include what they are on."""
        if not self.guard.rebuild or self.errors:
            return set()
        incident = dw_core.get_incident(self.guard.project, self.guard.rebuild.incident)
        failed = {r.name for f in incident.failures for r in f.results if r.check == "dbt_test"}
        return {test for test in self.manifest.tests if self.manifest.nodes[test]["name"] in failed}

    def _test(self, tests: set[str]) -> Iterator[Any]:
        if due := tests - self.tested:
            args = ["build" if arg == "run" else arg for arg in self.args] + ["--resource-type", "test"]
            excluded = self.op_tags.get("dagster_dbt/exclude")
            yield from self._run(self._select(args + (["--exclude", excluded] if excluded else []), due))

    def _select(self, args: list[str], nodes: Collection[str]) -> DbtCliInvocation:
        """With no context dagster-dbt adds no selection. It needs one again to turn results into events."""
        invocation = self.dbt.cli([*args, "--select", self.manifest.selectors(nodes)], **self.translation)
        return replace(invocation, context=self.context)

    def _run(self, invocation: DbtCliInvocation) -> Iterator[Any]:
        try:
            for event in self.stream(invocation):
                if isinstance(event, dg.AssetCheckResult):
                    # Dagster refuses a second result, and a test can be selected by more than one phase.
                    if (check := (event.asset_key, event.check_name)) in self.reported:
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
            self._note(result["unique_id"], result["status"])
        for report in dw_core.import_dbt_results(self.guard.project, path):
            self.guard.note(report)

    def _note(self, uid: str, status: str) -> None:
        if uid not in self.manifest.tests:
            (self.broken if status in _BAD else self.built).add(uid)
        elif status != "skipped":
            self.tested.add(uid)
            if status in _BAD:
                attached = self.manifest.nodes[uid].get("attached_node")
                self.broken |= {attached} if attached else self.manifest.tests[uid]
