"""What works, what fails, and what to do about it."""
