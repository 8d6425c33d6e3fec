"""Weeks or years unattended: the real stages and stores, a clock that we move, and a model of the web."""
