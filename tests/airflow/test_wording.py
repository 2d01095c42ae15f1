"""What a Required Action shows, read back through a CommonMark parser."""

from dataclasses import replace

from markdown_it import MarkdownIt

from dw_airflow.repair.wording import body
from dw_core.incidents.plan import Step


def test_labels_from_the_warehouse_and_a_diff_are_shown_as_they_are(data):
    incident = data.incident(data.open_incident("orders"))
    failure = incident.failures[0]
    labelled = replace(failure.results[0], segment="3*4*5 <b>_x_</b> [a](b)\n# c")
    step = Step("fix", "diff", "Merge this.", body="+ one\n```\n+ two")
    shown = replace(
        incident,
        failures=(replace(failure, results=(labelled,)),),
        plan=replace(incident.plan, steps=(step,)),
    )

    html = MarkdownIt().render(body(shown))

    assert "3*4*5 &lt;b&gt;_x_&lt;/b&gt; [a](b) # c" in html
    assert "+ one\n```\n+ two\n</code>" in html
    assert shown.plan.digest in html
    assert "orders_report (dashboard)" in html
