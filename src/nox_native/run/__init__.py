"""Carry out a plan, save the result, and run commands in its environment."""
