"""The English, German and French words that a scene takes from outside itself, so that its text keeps its meaning.

UCCA has no category for negation. Inside a scene that does no harm, since every word is kept. These lists decide
which of the words around it, such as a linker, are kept too.
"""

_NEGATIONS = """
    not n't n’t nt cannot no non never nobody none nothing nowhere neither nor without hardly scarcely barely
    nicht nichts nie niemals nimmer niemand niemandem niemanden nirgends nirgendwo weder ohne kaum nein
    kein keine keinem keinen keiner keines keins keinerlei keineswegs keinesfalls
    ne n' n’ pas jamais rien guère ni sans aucun aucune aucuns aucunes aucunement nul nulle nullement
"""
_NEGATIVE_LINKS = """
    instead rather unless lest except
    noch statt anstatt anstelle außer ausser geschweige
    lieu plutôt moins sauf faute
"""

NEGATIONS = frozenset(_NEGATIONS.split())
NEGATIVE_LINKS = frozenset(_NEGATIVE_LINKS.split())
"""These negate only as linkers, connectors or relators, as in "instead of", "weder ... noch" and "au lieu de"."""
DISJUNCTIONS = frozenset(("or", "oder", "ou"))
"""These carry a negation on to the next scene, as in "without paying or asking" and "did not eat or drink"."""
