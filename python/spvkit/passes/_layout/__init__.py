"""Retypes buffers without moving a byte. The layout passes differ only in their planner.

A planner gives each laid-out type a *shape*: its new type, and the way to each of its parts. Only
memory gets the new types. Values keep the old ones, which lose their layout decorations, so
nothing but pointers, loads and stores has to change.
"""
