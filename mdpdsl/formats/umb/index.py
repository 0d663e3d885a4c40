"""What a UMB file's index says, and so which of its files a reading needs."""

from enum import StrEnum
from typing import Any

from mdpdsl.core.diagnostics import did_you_mean, fault
from mdpdsl.formats.common.options import ReadOptions
from mdpdsl.formats.umb.archive import damaged, member
from mdpdsl.formats.umb.values import VALUATIONS, fields_of, real_size, set_size, text_sizes

ACTIONS = "actions/choices"
OWN_GROUP = "mdpdsl"


class UmbFile(StrEnum):
    """The files that have the same name in every archive."""

    CHOICE_START = "state-to-choices.bin"
    BRANCH_START = "choice-to-branches.bin"
    TARGET = "branch-to-target.bin"
    PROBABILITY = "branch-to-probability.bin"
    INITIAL = "state-is-initial.bin"
    ACTION = f"{ACTIONS}/values.bin"
    VALUATION = f"{VALUATIONS}/valuations.bin"
    CLASS = f"{VALUATIONS}/valuation-to-class.bin"


class OwnAnnotation(StrEnum):
    """What UMB lacks. We write it in a group of annotations that other tools pass over."""

    TERMINAL = "terminal"
    START = "start-probability"
    FINAL_VALUE = "final-value"
    SINK = "sink"  # the state that was added for terminal states to lead to

    @property
    def file(self) -> str:
        return annotation_file(OWN_GROUP, self)


def annotation_file(group: str, identifier: str, entities: str = "states") -> str:
    return f"annotations/{group}/{identifier}/{entities}/values.bin"


class UmbIndex:
    def __init__(self, index: Any, options: ReadOptions) -> None:
        if (version := member(index, "format-version", int)) != 1:
            raise fault("unsupported-model", f"this is version {version} of UMB; mdpdsl reads 1")
        system = member(index, "transition-system", dict)
        _refuse_other_models(system)
        self.counts = {
            entities: member(system, f"#{entities}", int)
            for entities in ("states", "choices", "branches", "choice-actions")
        }
        if min(self.counts.values()) < 0 or not self.counts["states"]:
            raise damaged("it has no states, or a negative count")
        options.limits.check("states", self.counts["states"])
        options.limits.check("transitions", max(self.counts["choices"], self.counts["branches"]))
        options.limits.check("actions", self.counts["choice-actions"])
        self.name = member(member(index, "model-data", dict, {}), "name", str, "")
        self.probability_size = real_size(system["branch-probability-type"])
        self.variables = fields_of(index)
        self._has_valuations = "states" in member(index, "valuations", dict, {})
        self._annotations = member(index, "annotations", dict, {})
        self.own = set(member(self._annotations, OWN_GROUP, dict, {}))
        self.reward_files, self.reward_size = self._rewards(options.reward)
        self.labels = {label: self._label_file(label) for label in map(str, options.terminal)}

    def names(self, group: str) -> dict[str, str]:
        """The identifier of each annotation, by the name that properties know it by."""
        found = member(self._annotations, group, dict, {})
        return {member(entry, "alias", str, key): key for key, entry in found.items()}

    def unread(self, reward: str | None, has_variables: bool) -> list[str]:
        """What the file has and the model lacks."""
        kept = {"init", *(self.own & {OwnAnnotation.TERMINAL, OwnAnnotation.SINK})}
        groups = {
            "labels": [name for name in self.names("aps") if name not in kept],
            "rewards": [n for n, key in self.names("rewards").items() if reward not in (n, key)],
            "annotations": [g for g in self._annotations if g not in ("aps", "rewards", OWN_GROUP)],
        }
        found = [f"the {noun} {', '.join(names)}" for noun, names in groups.items() if names]
        return found + ["the state variables"] * (self._has_valuations and not has_variables)

    def _identifier(self, group: str, name: str, noun: str) -> str:
        known = self.names(group)
        if name in known or name in known.values():
            return known.get(name, name)
        hint = did_you_mean(name, known) or f"it has {', '.join(list(known)[:20]) or 'none'}"
        raise fault(f"unknown-{noun.split()[0]}", f"the file has no {noun} `{name}`", hint=hint)

    def _rewards(self, name: str | None) -> tuple[dict[str, str], int]:
        """Its files, by whether they are of states, choices or branches, and a number's bytes."""
        if name is None:
            return {}, 8
        identifier = self._identifier("rewards", name, "reward structure")
        entry = self._annotations["rewards"][identifier]
        applies_to = member(entry, "applies-to", list)
        if not all(each in ("states", "choices", "branches") for each in applies_to):
            raise damaged(f"the rewards `{name}` must apply to states, choices or branches")
        # With one value for each entity, every distribution is certain.
        is_certain = all(entry.get("#probabilities") == self.counts[each] for each in applies_to)
        if "probability-type" in entry and not is_certain:
            raise fault("unsupported-model", f"the rewards `{name}` are distributions")
        files = {each: annotation_file("rewards", identifier, each) for each in applies_to}
        return files, real_size(member(entry, "type", dict))

    def _label_file(self, label: str) -> str:
        if label == "init" and label not in self.names("aps"):
            return UmbFile.INITIAL
        return annotation_file("aps", self._identifier("aps", label, "label"))

    def sizes(self) -> dict[str, int | None]:
        """The files to unpack and their sizes in bytes."""
        states, choices, branches, _ = self.counts.values()
        sets = [UmbFile.INITIAL, OwnAnnotation.TERMINAL.file, *self.labels.values()]
        sizes: dict[str, int | None] = {
            UmbFile.CHOICE_START: 8 * (states + 1),
            UmbFile.BRANCH_START: 8 * (choices + 1),
            UmbFile.TARGET: 8 * branches,
            UmbFile.PROBABILITY: self.probability_size * branches,
            UmbFile.ACTION: 4 * choices,
            OwnAnnotation.START.file: 8 * states,
            OwnAnnotation.FINAL_VALUE.file: 8 * states,
            **dict.fromkeys(sets, set_size(states)),
            **text_sizes(ACTIONS),
        }
        for entities, name in self.reward_files.items():
            sizes[name] = self.reward_size * self.counts[entities]
        if self.variables:
            sizes[UmbFile.VALUATION] = None  # it depends on the states' classes
            sizes[UmbFile.CLASS] = 4 * states
            sizes |= text_sizes(VALUATIONS)
        return sizes


def _refuse_other_models(system: dict[str, Any]) -> None:
    if member(system, "#observations", int, 0):
        raise fault("pomdp", "this is a POMDP: it has observations, and mdpdsl solves only MDPs")
    if member(system, "time", str) != "discrete":
        kind = "a model in continuous time"
    elif member(system, "#players", int) > 1:
        kind = "a game of several players"
    elif "branch-probability-type" not in system:
        kind = "a transition system without probabilities"
    else:
        return
    raise fault("unsupported-model", f"this is {kind}; mdpdsl reads MDPs and discrete-time chains")
