"""A code location that builds a Mart's candidates and publishes them."""

import dagster as dg

import dw_core
from dw_dagster import DwResource, build_dw_definitions, build_dw_published_assets
from tests.support.dagster_site import Site, built
from tests.support.mart import orders

DAYS = dg.DailyPartitionsDefinition("2026-02-20")
PUBLISHED = dg.AssetKey(["published", "orders"])


class MartSite(Site):
    """An asset for each candidate. `amounts` says what its next build writes: below zero, it fails."""

    def __init__(self, mart, *more, publish=True, checks=None, options=None, jobs=True, **dw):
        self.mart = mart
        names = [
            table.removeprefix("shop.")
            for table, entry in mart.config["tables"].items()
            if "publish" in entry
        ]
        self.amounts = dict.fromkeys(names, 10)
        own = dg.Definitions([*(self._candidate(name, options or {}) for name in names), *more])
        published = [build_dw_published_assets(own, names)] if publish else []
        own = dg.Definitions.merge(
            own, dg.Definitions(published, jobs=[dg.define_asset_job("build")] if jobs else [])
        )
        resource = DwResource(config=mart.site.folder / "dw.yml", **dw)
        super().__init__(build_dw_definitions(own, resource, checks=checks, sensor_interval_seconds=1))

    def _candidate(self, name, options):
        table = f"shop.{name}_next"

        @dg.asset(name=name, metadata={"dagster/table_name": table}, **options)
        def build(context: dg.AssetExecutionContext, dw: DwResource) -> None:
            dw.gate(context)
            rows = "true"
            if "partitions_def" in options:
                start, end = context.partition_time_window
                rows = f"sold_at >= '{start:%F %R}' and sold_at < '{end:%F %R}'"
            self.mart.site.sql(
                f"create table if not exists {table} as {orders()} limit 0",
                f"delete from {table} where {rows}",
                f"insert into {table} select * from ({orders(self.amounts[name])}) where {rows}",
            )

        return build

    def ship(self, *keys, orders=10, **options):
        """Run the job, with this amount on each order."""
        self.amounts["orders"] = orders
        return self.run(*keys, **options)

    def approve(self, incident="INC-1"):
        for step in self.mart.decide(incident, "approve").waiting_steps:
            dw_core.mark_done(self.mart.project, incident, step.id, dw_core.Person("sales_lead"))

    def state(self, incident="INC-1"):
        return dw_core.get_incident(self.mart.project, incident).state

    def drain(self):
        """Tick both sensors until they launch nothing. Returns each run's job, partition and assets."""
        runs = []
        for _ in range(8):
            results = [*self.tick("dw_catch_up"), *self.tick()]
            if not results and not self.requests("dw_catch_up"):
                return runs
            for result in results:
                runs.append((result.job_def.name, self.tags(result).get("dagster/partition"), built(result)))
        raise AssertionError(f"The sensors do not come to rest: {runs}")

    def publications(self, key=PUBLISHED):
        """The partition of each materialization, oldest first."""
        records = self.instance.fetch_materializations(key, 100, ascending=True).records
        return [record.partition_key for record in records]
