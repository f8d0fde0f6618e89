"""Draws the ratios as bars on a log scale: wins to the right of TensorFlow, losses to the left."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from html import escape

from benchmarks.workloads import BUILT, OURS, SAVED

_WIDTH, _LEFT, _RIGHT, _TOP = 760, 180, 70, 80
_BAR, _GAP = 13, 7
_OTHER, _SLOWER = "another tool", "slower than TensorFlow"
_COLOURS = {SAVED: "#1f5fa8", BUILT: "#6fb1e4", _OTHER: "#9a9a9a", _SLOWER: "#c8372d"}
_LEGEND = {SAVED: "graphdsl, saved graph", BUILT: "graphdsl, our builders"}
_TITLE = "Speed as a multiple of TensorFlow's, on a log scale"
_TICKS = [step * 10.0**power for power in range(-3, 6) for step in (1, 2, 5)]


def shown_ratio(ratio: float) -> str:
    return f"{ratio:,.{0 if ratio >= 10 else 1 if ratio >= 2 else 2}f}\N{MULTIPLICATION SIGN}"


def _text(x: float, y: float, words: str, anchor: str = "start", size: int = 12) -> str:
    place = f'x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}"'
    return f'<text {place} font-size="{size}">{escape(words)}</text>'


def _box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.0f}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


class _Axis:
    def __init__(self, ratios: Sequence[float]) -> None:
        self.low, self.high = min(1, *ratios), max(2, *ratios)

    def place(self, ratio: float) -> float:
        share = math.log(ratio / self.low, self.high / self.low)
        return _LEFT + share * (_WIDTH - _LEFT - _RIGHT)

    def grid(self, bottom: int) -> Iterator[str]:
        for tick in [each for each in _TICKS if self.low <= each <= self.high]:
            x, label = self.place(tick), f"{tick:,g}\N{MULTIPLICATION SIGN}"
            yield _box(x - 0.5, _TOP - 4, 1, bottom - _TOP, "#000000" if tick == 1 else "#dddddd")
            yield _text(x, _TOP - 10, "TensorFlow" if tick == 1 else label, "middle", 11)


def _key(side: str, ratio: float) -> str:
    return _OTHER if side not in OURS else _SLOWER if ratio < 1 else side


def _legend(used: Collection[str]) -> Iterator[str]:
    for index, key in enumerate(each for each in _COLOURS if each in used):
        x = 20 + index * 180
        yield _box(x, 33, _BAR, _BAR, _COLOURS[key])
        yield _text(x + _BAR + 5, 44, _LEGEND.get(key, key))


def _bars(name: str, ratios: Mapping[str, float], axis: _Axis, top: int) -> Iterator[str]:
    yield _text(_LEFT - 8, top + len(ratios) * _BAR / 2 + 4, name, "end")
    for index, (side, ratio) in enumerate(ratios.items()):
        y = top + index * _BAR
        left, right = sorted([axis.place(1), axis.place(ratio)])
        yield _box(left, y, right - left, _BAR - 1, _COLOURS[_key(side, ratio)])
        label = shown_ratio(ratio) + ("" if side in OURS else f" {side}")
        yield _text(right + 4, y + _BAR - 3, label, size=11)


def draw(rows: Mapping[str, Mapping[str, float]]) -> str:
    """`rows` has the ratio of each side, for each workload."""
    pairs = [pair for ratios in rows.values() for pair in ratios.items()]
    axis = _Axis([ratio for _, ratio in pairs])
    bars, height = [], _TOP
    for name, ratios in rows.items():
        bars += list(_bars(name, ratios, axis, height))
        height += len(ratios) * _BAR + _GAP
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {height}" '
        'font-family="sans-serif">',
        f"<title>{_TITLE}</title>",
        _box(0, 0, _WIDTH, height, "#ffffff"),
        _text(20, 20, _TITLE, size=14),
        *_legend({_key(*pair) for pair in pairs}),
        *axis.grid(height),
        *bars,
        "</svg>\n",
    ]
    return "\n".join(parts)
