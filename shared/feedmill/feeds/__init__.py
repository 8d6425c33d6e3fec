"""Turns a source's bytes into entries, markdown and a manifest. Nothing here opens a file or a socket."""
