"""A bank's payments as a graph of legs, the sets and links in it, and the rule that joins those into rings."""

from ringtrace.graph.hooks import DiscoversSets, FindsLinks
from ringtrace.graph.links import find_links
from ringtrace.graph.local import LocalGraph, Side, build_graph
from ringtrace.graph.paths import discover_sets

__all__ = ["DiscoversSets", "FindsLinks", "LocalGraph", "Side", "build_graph", "discover_sets", "find_links"]
