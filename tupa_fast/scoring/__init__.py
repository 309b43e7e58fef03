"""Judging graphs: against gold, and against the rules of UCCA."""
