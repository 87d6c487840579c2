"""Hypothesis machines, their tests and the CrossHair proofs."""
