"""What each specification is made of: its outcome, terms, fixed effects and excluded rows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from uncurse.common.labels import usual_controls
from uncurse.errors import InputError, listing
from uncurse.expressions import truth
from uncurse.findings import Caveat
from uncurse.jobs.multiverse.choices import Choice, Specifications
from uncurse.jobs.multiverse.declared import Declared, split
from uncurse.jobs.multiverse.expressions import Variable, as_numbers, crossed
from uncurse.jobs.multiverse.scope import within
from uncurse.stats.arrays import Bools, Ints
from uncurse.tables.naming import is_called


@dataclass(frozen=True)
class Term:
    """A product of variables. A category gives an indicator for each label but one."""

    plain: tuple[Variable, ...]
    centred: tuple[Variable, ...] = ()
    """Centred over the rows that are fitted, so that an effect is the one at their mean."""

    @property
    def variables(self) -> tuple[Variable, ...]:
        return self.plain + self.centred


def _is_negated(label: str) -> bool:
    return is_called(r"(no|not|non|none|never|without|did not)( .+)?|off|false|inactive", label)


class Terms:
    """Each mapping marks, for every part, the specifications that have it."""

    def __init__(self, declared: Declared, grid: Specifications) -> None:
        self._declared, self._grid, self._scope = declared, grid, declared.scope
        self._used: set[Choice] = set()
        self._indicators: dict[Variable, Variable] = {}
        self._levels: dict[tuple[Variable, ...], Variable] = {}
        self.outcomes: dict[Variable, Bools] = defaultdict(self._nowhere)
        self.focal: dict[Term, Bools] = defaultdict(self._nowhere)
        self.controls: dict[Term, Bools] = defaultdict(self._nowhere)
        self.effects: dict[Variable, Bools] = defaultdict(self._nowhere)
        self.exclusions: dict[Variable, Bools] = defaultdict(self._nowhere)
        self.treatments: set[Variable] = set()
        self.caveats: list[Caveat] = []
        self._add_question()
        self._add_controls()
        self._add_interactions()
        self._add_effects()
        self._add_exclusions()
        for role, named in (
            ("define", self._scope.definitions),
            ("transform", self._scope.transforms),
        ):
            idle = [repr(name) for name, each in named.items() if each not in self._used]
            if idle:
                raise InputError(f"`{role}` lists {listing(idle)}, which no specification uses.")

    def needs(self) -> dict[Variable, Bools]:
        """Every variable that enters a model."""
        found: dict[Variable, Bools] = defaultdict(self._nowhere)
        for variable, specs in (*self.outcomes.items(), *self.effects.items()):
            found[variable] |= specs
        for term, specs in (*self.focal.items(), *self.controls.items()):
            for variable in term.variables:
                found[variable] |= specs
        return dict(found)

    def _nowhere(self) -> Bools:
        return np.zeros(len(self._grid), dtype=bool)

    def _alternatives(self, which: Choice) -> Iterator[tuple[Bools, str]]:
        """Each member of each alternative, with the specifications that take it."""
        for code, value in enumerate(which.values):
            taken = self._grid.taken(which) == code
            for text in value if isinstance(value, tuple) else [value]:
                yield taken, text

    def _variants(
        self, texts: Sequence[str], taken: Bools, transformed: bool = True
    ) -> Iterator[tuple[tuple[Variable, ...], Ints]]:
        among = {each for text in texts for each in self._scope.choices(text, transformed)}
        self._used |= among
        for picks, specs in self._grid.variants(among, taken):
            yield tuple(self._scope.variable(text, picks, transformed) for text in texts), specs

    def _numeric(self, variable: Variable) -> Variable:
        """An outcome, treatment or moderator, where two labels become 0 and 1."""
        labels = variable.labels
        if labels is None:
            return variable
        if len(labels) != 2:
            raise InputError(
                f"{variable.name!r} holds text ({listing(map(repr, labels), 5)}), where numbers "
                f"or two labels are needed. Say what counts, as {variable.name} == {labels[-1]!r}."
            )
        if variable not in self._indicators:
            absent = [bool(usual_controls([each])) or _is_negated(each) for each in labels]
            one = 0 if absent == [False, True] else 1
            values = variable.values if one else 1 - variable.values
            self._indicators[variable] = replace(variable, values=values, labels=None)
            message = (
                f"In {variable.name!r}, {labels[one]!r} counts as 1 and {labels[1 - one]!r} as 0."
            )
            self.caveats.append(Caveat("coded_labels", message))
        return self._indicators[variable]

    def _add_question(self) -> None:
        for taken, text in self._alternatives(self._declared.outcome):
            for (outcome,), specs in self._variants([text], taken):
                self.outcomes[self._numeric(outcome)][specs] = True
        for treated, treatment in self._alternatives(self._declared.treatment):
            for moderated, moderator in self._alternatives(self._declared.moderator):
                texts = [treatment, moderator] if moderator else [treatment]
                for variables, specs in self._variants(texts, treated & moderated):
                    factors = tuple(map(self._numeric, variables))
                    self.treatments.add(factors[0])
                    self.focal[Term(factors)][specs] = True
                    for factor in factors if moderator else ():
                        self.controls[Term((factor,))][specs] = True

    def _add_controls(self) -> None:
        entries = [(~self._nowhere(), text) for text in self._declared.controls]
        for which in (self._declared.control_sets, *self._declared.candidates):
            entries += self._alternatives(which)
        for taken, text in entries:
            for (variable,), specs in self._variants([text], taken):
                self._control(variable, specs)

    def _control(self, variable: Variable, specs: Ints) -> None:
        """One of several treatments is a control only where another is the treatment."""
        term = Term((self._indicators.get(variable, variable),))
        if term in self.focal:
            specs = specs[~self.focal[term][specs]]
        self.controls[term][specs] = True

    def _add_interactions(self) -> None:
        for taken, text in self._alternatives(self._declared.interactions):
            parts = split(self._scope, text, ":*")
            if len(parts) > 2:
                raise InputError(f"The interaction {text!r} has more than two parts.")
            for treated, treatment in self._alternatives(self._declared.treatment):
                texts = parts if len(parts) == 2 else [treatment, text]
                for variables, specs in self._variants(texts, taken & treated):
                    first, second = (self._indicators.get(each, each) for each in variables)
                    if second in self.treatments:
                        first, second = second, first
                    self.controls[Term((first,), (second,))][specs] = True
                    self._control(first, specs)
                    self._control(second, specs)

    def _add_effects(self) -> None:
        for taken, text in self._alternatives(self._declared.fixed_effects):
            for variables, specs in self._variants(split(self._scope, text, ":*"), taken):
                if variables not in self._levels:
                    self._levels[variables] = crossed(text, list(variables))
                self.effects[self._levels[variables]][specs] = True

    def _add_exclusions(self) -> None:
        for which in self._declared.exclusions:
            for taken, text in self._alternatives(which):
                for (rule,), specs in self._variants([text], taken, False) if text else ():
                    with within(text):
                        truth(as_numbers(rule))
                    self.exclusions[rule][specs] = True
