"""Figures as Markdown tables, which read well in a terminal too."""

Table = dict[str, dict[str, float]]


def markdown(title: str, table: Table) -> str:
    columns = list(dict.fromkeys(name for row in table.values() for name in row))
    rows = [[title, *columns]] + [
        [name, *(_figure(row[column]) if column in row else "" for column in columns)]
        for name, row in table.items()
    ]
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)


def _figure(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"
