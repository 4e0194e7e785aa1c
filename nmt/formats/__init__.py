"""Readers and writers for bilingual files and documents (see `registry`), treebanks and word vectors."""
