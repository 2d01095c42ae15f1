"""How a finding about values appears in a Required Action."""

from dw_airflow.repair.wording import body
from tests.core.web.test_wrong_values import IN_CENTS, SENTENCE, build


def test_the_request_has_the_sentence_its_bars_and_its_query(shop):
    build(shop, IN_CENTS)
    incident = shop.incident(shop.check().incident)

    shown = body(incident)
    assert f"{SENTENCE} {'▁' * 19}█ (typical size of amount)" in shown
    assert f"```sql\n{incident.failures[0].results[0].query}\n```" in shown
