"""From arrays or files to a result: checks, registration, the sensor, and one loop over windows."""
