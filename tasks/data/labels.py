"""The class list of a run, and how labels from anywhere are matched to it."""

from collections.abc import Iterable, Sequence

from heldout.configs.errors import InputError, suggest
from heldout.metrics.sample import Label, label_text


def plain_label(label: Label) -> Label:
    """A whole float as an integer: pandas stores integers as floats when some are missing."""
    return int(label) if isinstance(label, float) and label.is_integer() else label


def parse_label(text: str) -> Label:
    """The boolean or number that `text` spells, or else the text."""
    word = text.strip().lower()
    if word in ("true", "false"):
        return word == "true"
    for number in (int, float):
        try:
            return plain_label(number(word))
        except ValueError:
            continue
    return text


def find_class(label: Label, classes: Sequence[Label]) -> int | None:
    """The position of `label` in `classes`. 1, 1.0, true and "1" are one label; text is exact."""
    if not isinstance(classes[0], str):
        label = parse_label(label) if isinstance(label, str) else label
    elif not isinstance(label, str):
        spelled = [parse_label(str(name)) for name in classes]
        return spelled.index(label) if spelled.count(label) == 1 else None
    return classes.index(label) if label in classes else None


def list_labels(labels: Iterable[Label]) -> str:
    shown = [repr(label) if isinstance(label, str) else label_text(label) for label in labels]
    return ", ".join(shown[:10]) + (", …" if len(shown) > 10 else "")


def refuse_two_spellings(classes: Iterable[Label], target: str) -> None:
    """Labels that differ only in case or outer spaces are seldom meant as two classes."""
    spellings: dict[str, Label] = {}
    for label in classes:
        other = spellings.setdefault(str(label).strip().casefold(), label)
        if other != label:
            raise InputError(
                f"The target {target!r} has both {other!r} and {label!r}, which differ only in "
                "letter case or spaces. Spell them alike, or give them distinct names."
            )


def binary_classes(
    found: Sequence[Label], positive: Label | None, target: str
) -> tuple[Label, ...]:
    """The negative class and then the positive."""
    if len(found) > 2:
        raise InputError(
            f"A binary task has two classes, but the target {target!r} has {len(found):,}: "
            f'{list_labels(found)}. Set task = "multiclass" and no positive, or recode the column.'
        )
    defaults = ((False, True),) if isinstance(found[0], bool) else ((0, 1), (-1, 1))
    default = next((pair for pair in defaults if set(found) <= set(pair)), None)
    pair: Sequence[Label] = default or found
    if len(pair) < 2:
        raise InputError(
            f"The target {target!r} has only one class, {list_labels(found)}, "
            "so no model can be judged on it. Check the data."
        )
    if positive is None:
        if default is None:
            raise InputError(
                f"The target {target!r} has the classes {list_labels(pair)}. "
                "Say which is positive, with positive = … under [data]."
            )
        return tuple(pair)
    place = find_class(positive, pair)
    if place is None:
        raise InputError(
            f"data.positive is {positive!r}, but the target {target!r} has the classes "
            f"{list_labels(pair)}. {suggest(label_text(positive), map(label_text, pair))}"
        )
    return pair[1 - place], pair[place]
