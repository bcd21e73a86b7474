"""Draws how many times faster than the faster peer each query is."""

import html
import math
import statistics

LEFT, WIDTH, ROW = 110, 620, 40
LOWEST, HIGHEST = 0.25, 64


def draw_ratios(sets: dict[str, dict[str, float]]) -> str:
    def x(ratio: float) -> str:
        return f"{LEFT + WIDTH * math.log(min(max(ratio, LOWEST), HIGHEST) / LOWEST) / math.log(HIGHEST / LOWEST):.1f}"

    bottom = ROW * (len(sets) + 1)
    parts = ['<rect width="100%" height="100%" fill="#fff"/>',
             f'<text x="{LEFT}" y="20">Speed over the faster of DuckDB and ClickHouse: a dot for each query, a bar for the geometric mean</text>']
    for power in range(round(math.log2(LOWEST)), round(math.log2(HIGHEST)) + 1):
        parts.append(f'<path d="M{x(2**power)} {ROW - 6}V{bottom}" stroke="{"#ddd" if power else "#333"}"/>'
                     f'<text x="{x(2**power)}" y="{bottom + 16}" text-anchor="middle">{2**power:g}×</text>')
    for row, (name, ratios) in enumerate(sets.items()):
        y = ROW * (row + 1) + ROW // 2
        parts.append(f'<text x="{LEFT - 14}" y="{y + 4}" text-anchor="end">{html.escape(name)}</text>')
        for query, ratio in ratios.items():
            parts.append(f'<circle cx="{x(ratio)}" cy="{y}" r="5" opacity=".6" fill="{"#c0392b" if ratio < 1 else "#1f6fb2"}">'
                         f"<title>{html.escape(query)}: {ratio:.1f}×</title></circle>")
        parts.append(f'<path d="M{x(statistics.geometric_mean(ratios.values()))} {y - 13}v26" stroke="#111" stroke-width="3"/>')
    return (f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {LEFT + WIDTH + 30} {bottom + 28}" font-family="sans-serif" font-size="12">\n'
            + "\n".join(parts) + "\n</svg>\n")
