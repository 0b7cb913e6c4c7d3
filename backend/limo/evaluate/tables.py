"""Figures as Markdown tables, which read well in a terminal too."""

from statistics import fmean

Row = dict[str, float]
Table = dict[str, Row]


def means(trials: dict[str, list[Row]]) -> Table:
    """Each case's mean figures, over the trials that have them. Cases without any are left out."""
    return {
        case: {
            name: fmean(row[name] for row in rows if name in row)
            for name in dict.fromkeys(name for row in rows for name in row)
        }
        for case, rows in trials.items()
        if rows
    }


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
