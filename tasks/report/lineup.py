"""The models of a run as the page shows them: one colour each, and which to show first."""

from dataclasses import dataclass

from heldout.metrics.sample import Kind
from heldout.tasks.report.comparisons import Comparisons
from heldout.tasks.result import Result

FEW_MODELS = 5
"""Up to here, all models start out picked."""

# Hue and a shift in lightness, so that the first few also differ without colour vision.
_PALETTE = ((255, 0.0), (55, 0.09), (165, -0.03), (330, 0.03), (95, 0.12), (290, -0.08))
_GOLDEN_ANGLE = 137.508


@dataclass(frozen=True)
class Entrant:
    index: int
    name: str
    kind: Kind | None
    colour: str
    """A CSS colour, which the page stores in the variable `--m{index}`."""
    picked: bool


@dataclass(frozen=True)
class Lineup:
    models: list[Entrant]
    """Those that ran, the baseline first."""
    featured: Entrant
    """The candidate that the page leads with; the baseline if there is none."""

    @classmethod
    def of(cls, result: Result, tables: Comparisons) -> "Lineup":
        kinds = {model.name: model.kind for model in result.models if model.error is None}
        candidates = [name for name in kinds if name != result.baseline]
        leader = result.verdict.leader if result.verdict else None
        few = len(kinds) <= FEW_MODELS
        # Few models keep their places and colours from night to night. Of many, the best go first.
        if not few:
            ranked = (row.model for row in tables.ranking(candidates))
            candidates = sorted(ranked, key=lambda name: name != leader)
        names = [result.baseline, *candidates]
        featured = names.index(leader) if leader in names else min(1, len(candidates))
        models = [
            Entrant(index, name, kinds[name], _colour(index), few or index in (0, featured))
            for index, name in enumerate(names)
        ]
        return cls(models, models[featured])

    @property
    def candidates(self) -> list[Entrant]:
        return self.models[1:]

    def named(self, name: str | None) -> Entrant | None:
        return next((model for model in self.models if model.name == name), None)


def _colour(slot: int) -> str:
    if slot == 0:
        return "var(--baseline)"
    spread = (slot * _GOLDEN_ANGLE % 360, (slot % 3 - 1) * 0.08)
    hue, shift = _PALETTE[slot - 1] if slot <= len(_PALETTE) else spread
    return f"oklch(calc(var(--lightness) + {shift:.2f}) 0.17 {hue:.0f})"
