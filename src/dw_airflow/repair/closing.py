"""The last two tasks of a repair run: repeat the checks, and write the receipt."""

from __future__ import annotations

import dw_core
from dw_airflow.compat import AirflowFailException, AirflowSkipException, Context, PokeReturnValue
from dw_airflow.links import link_to
from dw_airflow.repair.step import RepairTask


class Verify(RepairTask):
    def look(self, project: dw_core.Project, context: Context) -> PokeReturnValue:
        link_to(context, self.incident)
        incident = dw_core.get_incident(project, self.incident)
        if incident.state is dw_core.State.VERIFYING:
            incident = dw_core.verify(project, incident.id)
        standing = f"{incident.id}: {dw_core.standing(incident)}"
        if not incident.closed:
            results = incident.verifications[-1].results if incident.verifications else ()
            bad = (dw_core.Outcome.FAIL, dw_core.Outcome.ERROR)
            lines = [f"{r.table}: {dw_core.describe(r.result)}" for r in results if r.result.outcome in bad]
            raise AirflowFailException("\n".join([f"Not verified, so the hold stays. {standing}", *lines]))
        self.log.info("%s", standing)
        return PokeReturnValue(True, incident.state.value)


class Receipt(RepairTask):
    def look(self, project: dw_core.Project, context: Context) -> PokeReturnValue:
        link_to(context, self.incident)
        if not dw_core.get_incident(project, self.incident).closed:
            raise AirflowSkipException(f"{self.incident} is still open. A later run writes its receipt.")
        paths = {kind: str(path) for kind, path in dw_core.write_receipts(project, self.incident).items()}
        self.log.info("Receipt: %s", paths["html"])
        return PokeReturnValue(True, paths)
