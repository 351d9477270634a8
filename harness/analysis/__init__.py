"""From stored runs to summaries, verdicts and boards."""
