"""Every model, learned or not, behind one call: an `Observation` in, an `Estimate` out."""
