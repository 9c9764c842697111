"""From a user's arrays to a result: checks, alignment, any ratio, and tiles."""
