"""Bayesian CPD-S, drawn by Gibbs sampling."""
