"""The last two tasks of a repair run: repeat the checks, and write the receipt."""

from __future__ import annotations

import dw_core
from dw_airflow.compat import AirflowFailException, AirflowSkipException, Context, PokeReturnValue
from dw_airflow.links import link_to
from dw_airflow.repair.step import RepairTask


class Verify(RepairTask):
    """Repeats the incident's checks, and fails unless that ends the hold."""

    def look(self, project: dw_core.Project, context: Context) -> PokeReturnValue:
        link_to(context, self.incident)
        incident = dw_core.get_incident(project, self.incident)
        if incident.state is dw_core.State.VERIFYING:
            incident = dw_core.verify(project, incident.id)
        status_line = f"{incident.id}: {dw_core.standing(incident)}"
        if not incident.closed:
            lines = [f"Not verified, so the hold stays. {status_line}", *_still_failing(incident)]
            raise AirflowFailException("\n".join(lines))
        self.log.info("%s", status_line)
        return PokeReturnValue(True, incident.state.value)


class Receipt(RepairTask):
    """Writes the receipt of an incident that has ended. Its XCom is the files' paths."""

    def look(self, project: dw_core.Project, context: Context) -> PokeReturnValue:
        link_to(context, self.incident)
        if not dw_core.get_incident(project, self.incident).closed:
            raise AirflowSkipException(f"{self.incident} is still open. A later run writes its receipt.")
        paths = {kind: str(path) for kind, path in dw_core.write_receipts(project, self.incident).items()}
        self.log.info("Receipt: %s", paths["html"])
        return PokeReturnValue(True, paths)


def _still_failing(incident: dw_core.Incident) -> list[str]:
    """Describe each result that did not pass in the latest verification."""
    if not incident.verifications:
        return []
    lines = []
    for rechecked in incident.verifications[-1].results:
        if rechecked.result.outcome in (dw_core.Outcome.FAIL, dw_core.Outcome.ERROR):
            lines.append(f"{rechecked.table}: {dw_core.describe(rechecked.result)}")
    return lines
