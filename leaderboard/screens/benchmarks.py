"""Benchmarks: what each one is, and how to take part."""

from dataclasses import replace

import streamlit as st

from harness.benchmarks.benchmark import Benchmark
from harness.views.benchmarks import benchmarks_table, describe, label_counts
from harness.views.table import MISSING, Table, plain_column

from .. import address, elements, snapshot
from ..elements import tag

_TESTS = (
    "Paired tests at 5 %, allowing for seeds and patients, Holm-adjusted over all pairs of a "
    "board. An entry that trained on scored images is listed but not ranked."
)


def show() -> None:
    known = snapshot.benchmarks()
    stored = [name for name in snapshot.places() if name in known]
    with st.container(width=320):
        names = {name: name for name in known}
        name = address.select("Benchmark", "benchmark", names, *stored[:1], resets=True)
    benchmark = known[name]
    title = f"{name} (synthetic)" if benchmark.about.synthetic else name
    elements.headline(title, f"{benchmark.description}.", [benchmark.spec.caveat])
    elements.facts(_facts(benchmark))

    left, right = st.columns([3, 2], gap="large")
    with left:
        elements.heading("How to submit")
        elements.commands(*_how_to_submit(benchmark))
    if benchmark.about.citation:
        with right:
            elements.heading("Citation")
            elements.commands(benchmark.about.citation.strip())

    elements.heading("All benchmarks")
    overview = replace(benchmarks_table(list(known.values())), notes=[])
    labels = [row[0].text for row in overview.rows]
    links = [address.link("benchmarks", benchmark=name) for name in known]
    elements.table(overview, {"name": lambda row: tag("a", labels[row], href=links[row])})

    elements.heading(f"Metrics of {benchmark.task.kind}")
    elements.table(_definitions(benchmark))


def _facts(benchmark: Benchmark) -> dict[str, str]:
    about, ranked_by = benchmark.about, benchmark.spec.ranked_by
    metric = benchmark.task.metric(ranked_by)
    facts = {
        "Data set": about.title,
        "Home page": about.homepage,
        "Terms": about.terms,
        "Splits": ", ".join(f"{size:,} {split}" for split, size in benchmark.sizes.items()),
        "Classes": label_counts(benchmark) or ", ".join(benchmark.classes),
        "Ranked by": f"{metric.label}: {metric.definition}",
        "Scoring": benchmark.task.protocol,
        "Ranking": _TESTS,
    }
    return {label: text for label, text in facts.items() if text}


def _how_to_submit(benchmark: Benchmark) -> list[str]:
    name, (predictions, template) = benchmark.name, benchmark.task.example
    fetch = describe(benchmark)["get"]
    suites = (s for s in snapshot.suites().values() if benchmark.original in s.spec.tests)
    usual = name if "train" in benchmark.sizes else next((suite.name for suite in suites), None)
    declared = f"--trained-on {usual}/train" if usual else "--trained-on none"
    has_images = benchmark.is_ready(images=True)
    return [
        *(["# Get the data", fetch, ""] if fetch and not benchmark.is_ready() else []),
        "# Score predictions that you have, saying what they were trained on",
        f"harness eval {predictions} -b {name} {declared}",
        "",
        "# Or have your model run here",
        *([benchmark.how_to_get()] if benchmark.is_ready() and not has_images else []),
        f"harness new my-model --template {template}",
        f"harness eval my-model -b {name} {declared}",
    ]


def _definitions(benchmark: Benchmark) -> Table:
    metrics = [m for m in benchmark.task.metrics.values() if m.family in ("", m.key)]
    columns = [
        plain_column("Metric", "metric", [metric.label for metric in metrics]),
        plain_column("Key", "key", [metric.key for metric in metrics]),
        plain_column("Definition", "definition", [metric.definition for metric in metrics]),
        plain_column("Edge cases", "empty", [metric.empty_rule or MISSING for metric in metrics]),
    ]
    return Table("Metrics", columns)
