"""Reads a PDF: glyphs become words, words become lines and paragraphs, and the first page gives the facts."""
