"""``--loss``: another loss for hints that are already lowered, so that it works for any plugin's."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from sidemetric._cli.sources import Request
from sidemetric._hints.hints import Hints
from sidemetric._hints.term import Term
from sidemetric._hints.terms import as_loss
from sidemetric._support.errors import InputError, listed


def with_losses(found: Mapping[Request, list[Hints]], flags: Sequence[str]) -> list[Hints]:
    """The hints under the losses that the flags name. A loss suits hints if both are one-sided, or neither is."""
    changed: dict[Term, Term] = {}
    names = {name for request in found for name in (request.kind, request.source)}
    for text in flags:
        name = next((name for name in names if text.startswith(f"{name}=")), None)
        if name is None and "=" in text.partition(":")[0]:
            raise InputError(f"--loss: {text.partition('=')[0]!r} is no KIND or SOURCE of {listed(found)}")
        loss = as_loss(text if name is None else text.removeprefix(f"{name}="))
        meant = [hints for each, own in found.items() if name in (None, each.kind, each.source) for hints in own]
        suited = [term for hints in meant for term in hints.losses if term.hinge == loss.one_sided]
        if not suited:
            kinds = "bounds, triplets and quadruplets" if loss.one_sided else "distances and coordinates"
            raise InputError(f"--loss {text}: that loss is for {kinds}, and suits none of these hints; leave it out")
        changed |= {term: replace(term, loss=loss, chosen=True) for term in suited}
    return [hints.map(lambda term: changed.get(term, term)) for own in found.values() for hints in own]
