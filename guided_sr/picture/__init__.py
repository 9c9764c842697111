"""A result as a picture for a report: colours from the estimate, numbers from the measurement."""
