"""From parsed exchanges to tables, findings, diffs and budgets."""
