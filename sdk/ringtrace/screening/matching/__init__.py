"""The engine behind `TrieScreener`: words, edit costs, the trie and the score."""
