"""A code location in this process: real runs and sensor ticks, on an instance in memory."""

import dagster as dg

from dw_dagster import DwResource, build_dw_definitions
from tests.support.shop import DUPLICATES

ORDERS = {"dagster/table_name": "main.orders"}


class Site:
    def __init__(self, defs, instance=None):
        self.defs = defs
        self.repository = defs.get_repository_def()
        self.instance = instance or dg.DagsterInstance.ephemeral()
        self.cursors = {}

    def run(self, *keys, job="build", **options):
        return self.repository.get_job(job).execute_in_process(
            asset_selection=[dg.AssetKey.from_user_string(key) for key in keys] or None,
            instance=self.instance,
            raise_on_error=False,
            **options,
        )

    def requests(self, sensor="dw_repairs"):
        """One tick, up to the point where the daemon would launch."""
        with dg.build_sensor_context(
            self.instance,
            self.cursors.get(sensor),
            repository_def=self.repository,
            sensor_name=sensor,
            resources={"dw": self.defs.resources["dw"]},
        ) as context:
            tick = self.repository.get_sensor_def(sensor).evaluate_tick(context)
        self.cursors[sensor] = tick.cursor
        for event in tick.asset_events:
            self.instance.report_runless_asset_event(event)
        return list(tick.run_requests)

    def launch(self, request):
        keys = (key.to_user_string() for key in request.asset_selection or ())
        return self.run(*keys, job=request.job_name, tags=request.tags, run_config=request.run_config)

    def tick(self, sensor="dw_repairs"):
        """Unlike the daemon, it launches a run key again. The sensors must not rely on the daemon."""
        return [self.launch(request) for request in self.requests(sensor)]

    def decide(self, incident, plan, decision="approve", name="sales_lead", **more):
        config = {"incident": incident, "plan": plan, "decision": decision, "name": name, **more}
        return self.run(job="dw_decide", run_config={"ops": {"decide": {"config": config}}})

    def shown(self, key, check):
        key = dg.AssetCheckKey(dg.AssetKey.from_user_string(key), check)
        record = self.instance.get_latest_asset_check_evaluation_record(key)
        return record and record.evaluation

    def tags(self, result):
        return self.instance.get_run_by_id(result.run_id).tags


def built(result):
    return {event.asset_key.to_user_string() for event in result.get_asset_materialization_events()}


def failure(result):
    events = result.get_step_failure_events()
    return "\n".join(event.step_failure_data.error.to_string() for event in events)


def reader(name, *parents, last_good=False, **options):
    @dg.asset(name=name, deps=parents, **options)
    def read(context: dg.AssetExecutionContext, dw: DwResource) -> None:
        dw.gate(context, last_good=last_good)

    return read


class ShopSite(Site):
    """orders -> summary -> report, and stores -> map. `faults` says what the next build of orders does."""

    def __init__(
        self, shop, *more, jobs=(), checks=("orders", "stores"), orders=None, instance=None, interval=30, **dw
    ):
        self.shop = shop
        self.faults = []
        if "rebuild" not in shop.config["domains"]["sales"]:
            shop.configure(domain={"rebuild": {"dagster_job": "build"}}, table={"key": ["order_id"]})

        @dg.asset(name="orders", metadata=ORDERS, owners=["team:shop"], **(orders or {}))
        def build_orders(context: dg.AssetExecutionContext, dw: DwResource) -> None:
            dw.gate(context)
            shop.build(*self.faults)

        @dg.asset(metadata={"dagster/table_name": "main.stores"})
        def stores() -> None:
            pass

        readers = (
            reader("summary", "orders"),
            reader("report", "summary", owners=["team:board"]),
            reader("map", "stores"),
        )
        own = dg.Definitions(
            [build_orders, stores, *readers, *more], jobs=[dg.define_asset_job("build"), *jobs]
        )
        resource = DwResource(config=shop.folder / "dw.yml", **dw)
        super().__init__(
            build_dw_definitions(own, resource, checks=checks, sensor_interval_seconds=interval), instance
        )

    def break_orders(self, **options):
        self.faults = [DUPLICATES]
        result = self.run(**options)
        self.faults = []
        return result

    def incident(self, incident="INC-1"):
        return self.shop.incident(incident)

    def settle(self, decision="approve", incident="INC-1", **more):
        result = self.decide(incident, self.incident(incident).plan.digest, decision, **more)
        assert result.success, failure(result)

    def finish_steps(self, incident="INC-1"):
        for step in self.incident(incident).waiting_steps:
            config = {"incident": incident, "step": step.id, "name": "sales_lead"}
            assert self.run(job="dw_mark_done", run_config={"ops": {"mark_done": {"config": config}}}).success
